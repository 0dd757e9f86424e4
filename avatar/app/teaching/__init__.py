"""The two ways to make a lesson: a walk through the expressions, or a folder of pictures."""
