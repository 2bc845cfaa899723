"""Repeatable cases, because "it worked this time" proves little."""
