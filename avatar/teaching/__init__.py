"""`mien teach`: per-person calibration of expressions, from a guided lesson or from photos."""
