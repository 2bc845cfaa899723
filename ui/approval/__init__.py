"""The dialog that stands before every effect."""
