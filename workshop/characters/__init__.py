"""The programs that model Mien's own characters."""
