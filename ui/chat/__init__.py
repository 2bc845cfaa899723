"""The chat list, the transcript and the composer."""
