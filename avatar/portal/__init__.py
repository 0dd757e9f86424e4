"""`mien window`: a head-coupled perspective display, which is looked through like a window."""
