"""What the loop calls: ask the model, run tool calls, get approval, record, and stop."""
