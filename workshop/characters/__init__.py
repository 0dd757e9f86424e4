"""Procedural modelling of the characters that ship: a package each, built with `modelling`."""
