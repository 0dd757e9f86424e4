"""Scene files: what they can say, how they are read, and how options override them."""
