"""Learning a routine from poses and checking a performance of it."""
