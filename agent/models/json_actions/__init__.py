"""Tool use for models without native tool calls."""
