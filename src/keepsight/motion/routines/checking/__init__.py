"""Checking a performance against a routine."""
