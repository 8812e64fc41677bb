"""Learning a routine from one performance."""
