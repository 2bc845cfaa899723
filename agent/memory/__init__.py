"""What the model is shown of a chat, and search over all that is stored."""
