"""People's files, turned into what a model can read. `reading.py` is the way in."""
