"""The generator of labelled, rendered faces."""
