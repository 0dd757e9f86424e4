"""Where pictures come from: cameras, videos, streams and photos; or a take in their place."""
