"""What is seen through the virtual window: a room, or a panorama."""
