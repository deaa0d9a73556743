"""Temporal workflows that run the pipeline's stages as activities."""
