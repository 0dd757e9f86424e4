"""Where pictures come from: cameras, videos, streams and photos; or a take in their place."""

READER_THREAD = "source"
"""The name of each thread that reads a live source. One that hangs outlasts the source."""
