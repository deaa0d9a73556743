"""Gates: what lets a server in, and what holds it to its manifest while it runs."""
