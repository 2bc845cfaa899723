"""Readings of a chat for people: what the model saw, what went wrong, how two runs differ."""
