"""Fitting the parameters in assets/perception to rendered faces and the London set."""
