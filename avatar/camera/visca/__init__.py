"""VISCA, the protocol of PTZ cameras: its bytes, then its sockets, then the conversation."""
