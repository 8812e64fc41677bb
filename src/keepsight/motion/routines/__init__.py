"""Routines: their files, and the runs that check them."""
