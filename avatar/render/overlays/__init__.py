"""What is drawn over the character: the camera inset, emotion displays, captions and notices.

Each is a small card painted on the CPU and composited pixel for pixel, which costs software OpenGL
far less than shading it would.
"""
