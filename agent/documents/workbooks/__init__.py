"""Excel and OpenDocument workbooks. `reading.py` gives typed rows, and `text.py` gives text."""
