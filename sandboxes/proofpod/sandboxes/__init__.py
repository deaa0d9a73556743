"""Starts pods and downloads, on this machine or elsewhere, from one pinned toolchain."""
