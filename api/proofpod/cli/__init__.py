"""The `proofpod` command."""

from proofpod.cli.shell import main

__all__ = ["main"]
