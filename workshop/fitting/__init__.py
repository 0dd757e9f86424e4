"""Fitting the parameters in assets/perception to rendered faces, the London set and FairFace.

A `*_data` module makes the labelled examples for the module of the same name. It runs in worker
processes, so it never imports PyTorch.
"""
