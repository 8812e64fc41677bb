"""Naming tracks from a gallery of known individuals."""
