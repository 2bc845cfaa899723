"""What the model is sent, and how it is made to fit the context window."""
