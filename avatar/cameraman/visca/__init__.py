"""VISCA over IP, the protocol of PTZ cameras: its messages, its transports and a reliable link."""
