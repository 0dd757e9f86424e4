"""Camera moves out: the camera man, PTZ cameras and the virtual window's geometry."""
