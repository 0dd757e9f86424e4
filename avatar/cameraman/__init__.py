"""`mien cameraman`: automatic framing, by cropping or with a PTZ camera."""
