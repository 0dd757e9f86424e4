"""Finding faces, and following them from picture to picture."""
