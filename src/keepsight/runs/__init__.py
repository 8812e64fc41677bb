"""The run folder, the one runner, batches, Ray and the page shell."""
