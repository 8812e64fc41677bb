"""Summaries and exports of finished tracks."""
