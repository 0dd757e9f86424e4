"""The camera man: automatic framing of faces, by a digital crop or a VISCA pan-tilt-zoom camera."""
