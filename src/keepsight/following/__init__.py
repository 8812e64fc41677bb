"""Following one target with correlation filters."""
