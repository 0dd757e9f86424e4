"""Where frames come from: cameras, videos, streams and photos, or a take in their place."""

READER_THREAD = "source"
"""The name of each thread that reads a live source. A hung one outlives its source."""
