"""The append-only log of events that every other part is a view of."""
