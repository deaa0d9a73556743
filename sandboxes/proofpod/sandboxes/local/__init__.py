"""Pods on this machine, made of bubblewrap sandboxes. They need no daemon and no root."""

from proofpod.sandboxes.local.backend import LocalBackend

__all__ = ["LocalBackend"]
