"""Pods as Docker containers. No host path is mounted, so the engine may be on another machine."""
