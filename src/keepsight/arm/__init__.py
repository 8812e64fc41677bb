"""A simulated arm driven from poses."""
