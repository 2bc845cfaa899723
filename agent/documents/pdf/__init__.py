"""PDF files, read with PDFium. Start at `reading.py`."""
