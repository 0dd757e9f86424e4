"""Outputs, a file each. The table of them is `Outputs`, in the scene's schema."""
