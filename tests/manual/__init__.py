"""What tests/test_manual.py needs to follow the manual as a reader would."""
