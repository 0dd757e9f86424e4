"""The `wireframe` tracker: Azcarate, Hageloh, van de Sande and Valenti (2005), sections 2, 4 and 5.

docs/reference/wireframe.md describes the method and lists its departures from the paper.
"""
