"""Weights, network graphs and the runtime."""
