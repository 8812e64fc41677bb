"""Optical flow of a whole video."""
