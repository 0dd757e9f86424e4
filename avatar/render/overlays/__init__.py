"""What is drawn over the character: the camera inset, the emotion displays, keys and notices.

Each is a small card painted on the CPU and copied one to one, which costs software OpenGL far less
than shading it would.
"""
