"""The HTTP service: the API under /v1, and the pages."""
