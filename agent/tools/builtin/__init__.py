"""The tools that Stepglass brings. `catalogue.py` lists them."""
