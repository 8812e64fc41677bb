"""Joints from video."""
