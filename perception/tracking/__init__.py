"""The face trackers, a package each, and the interface that they share in `base`."""
