"""Loading glTF 2.0, as GLB or as JSON with files beside it, and its VRM extensions."""
