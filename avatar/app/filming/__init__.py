"""What `mien cameraman` and `mien window` are made of: sockets, files, threads and the screen."""
