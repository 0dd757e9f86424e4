"""`mien mirror`: characters that copy or answer the faces in a source."""
