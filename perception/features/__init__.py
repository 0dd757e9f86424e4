"""Features of a tracked face: smoothed motion, its learned neutral, and classifiers' inputs."""
