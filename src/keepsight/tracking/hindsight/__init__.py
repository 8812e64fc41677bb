"""Revising a file's tracks with the future known."""
