"""The extensions that make a glTF file a VRM avatar, in versions 0.x and 1.0."""
