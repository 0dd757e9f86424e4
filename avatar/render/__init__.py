"""Drawing with OpenGL 3.3 core, the same on screen and off."""
