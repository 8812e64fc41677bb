"""Giving detections stable ids."""
