"""The built-in tools. `catalogue.py` lists them."""
