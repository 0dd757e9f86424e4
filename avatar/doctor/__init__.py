"""TODO: merged."""
