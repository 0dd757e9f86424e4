"""What `mien analyze` is made of: finding its inputs, and reading them on every core."""
