"""PDF files, read with PDFium. `reading.py` is the way in."""
