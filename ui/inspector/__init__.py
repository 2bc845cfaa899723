"""The timeline, and what lies behind each step."""
