"""One function per command, shared by the command line and the Python interface."""
