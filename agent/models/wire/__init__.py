"""The wire formats: a prompt as bytes, and bytes as a reply."""
