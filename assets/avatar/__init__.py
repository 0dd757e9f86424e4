"""The characters and the demo clip. Installed as `avatar.assets`."""
