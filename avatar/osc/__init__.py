"""Readings out over OSC: pure encoders, one a profile, and the sender that owns the socket."""
