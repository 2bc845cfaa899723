"""The inspector: the timeline of a chat, and the details of each step."""
