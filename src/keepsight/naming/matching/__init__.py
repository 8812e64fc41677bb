"""From an embedding to a score for each individual."""
