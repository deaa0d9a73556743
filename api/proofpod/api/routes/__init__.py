"""The routes under /v1. Each opens one transaction and calls the service layer, which holds the rules."""
