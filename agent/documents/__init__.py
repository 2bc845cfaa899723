"""Read files for a model (start at `reading.py`), and write Word, Excel and CSV files."""
