"""What `mien cameraman` and `mien window` are made of: sockets, files and the screen."""
