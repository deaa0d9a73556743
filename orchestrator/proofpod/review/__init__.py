"""Reviews of a fleet: from client configs to decisions, with controls that were shown to work."""
