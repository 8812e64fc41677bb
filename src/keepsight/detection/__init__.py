"""Every detector, behind one protocol."""
