"""`mien teach`: calibrating the classifier to one person's expressions."""
