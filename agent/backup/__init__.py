"""Back a home up as one zip file, without its secrets, and restore it."""
