"""The gallery file, and enrolling photos in it."""
