"""The tools that list, read and change files."""
