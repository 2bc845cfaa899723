"""Makes the pictures of the manual in the real window. `screenshots.py` is the command."""
