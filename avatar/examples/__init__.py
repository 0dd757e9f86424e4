"""The Godot, Unity and Pure Data examples in scenes/, made whole for `mien export`."""
