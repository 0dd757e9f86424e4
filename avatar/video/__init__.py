"""Pictures out: recordings and snapshots."""
