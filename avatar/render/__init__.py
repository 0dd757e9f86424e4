"""Rendering with OpenGL 3.3 core, the same in a window and headless.

A `Stage` draws a posed character on a `Canvas`, overlays are composited over it, and the canvas is
read back or presented in a `Window`. Most choices here favour software OpenGL (llvmpipe), on which
Mien must keep its frame rate. Objects that take an `ExitStack` free their OpenGL resources when it
closes.
"""
