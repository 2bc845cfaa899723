"""A home as one zip file, without its secrets, and the way back."""
