"""Blobs, addressed by their SHA-256. Stages hand each other nothing else."""

from proofpod.store.blobs import BlobStore, FolderStore

__all__ = ["BlobStore", "FolderStore"]
