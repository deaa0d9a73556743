"""The Dockerfiles. `proofpod images` gives each its build context and arguments."""
