"""Image outputs: recordings, snapshots, the virtual webcam and region-of-interest encoding."""
