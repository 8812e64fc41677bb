"""Synthetic scenes with known truth, and experiments on them."""
