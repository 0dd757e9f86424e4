"""Synthetic training data: labelled faces, rendered with domain randomisation of identity, texture,
expression, lighting, backdrop, occlusion and camera.
"""
