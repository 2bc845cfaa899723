"""Stepglass: an assistant whose every step a person can see, stop and rewind."""
