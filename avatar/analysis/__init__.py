"""`mien analyze`: batch processing of photos, videos and takes."""
