"""The `mesh` tracker: Google's BlazeFace detectors and attention mesh, on LiteRT."""
