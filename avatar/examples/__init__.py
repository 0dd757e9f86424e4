"""The Godot, Unity and Pure Data examples in scenes/, assembled for `mien export`."""
