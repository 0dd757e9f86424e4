"""Pictures out: recordings, snapshots, the virtual webcam and preferential coding."""
