"""The whole internet, as a sealed pod sees it: every name, address and port answers, and each contact is recorded."""

from proofpod.witness.internet.observer import Internet

__all__ = ["Internet"]
