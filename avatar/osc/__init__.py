"""OSC out, with a pure encoder for each profile, and in, at the control port."""
