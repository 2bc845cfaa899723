"""A person's own tools. The benchmark copies this file into the home's tools/ folder."""

from pathlib import Path

from stepglass import tool


@tool(kind="read")
def track_parcel(number: str) -> dict[str, str | int]:
    """Look up where a parcel is. Use when asked about a parcel or a delivery."""
    if "7731" not in number:
        raise ValueError(f"There is no parcel {number}.")
    return {"location": "Nanjing", "days_until_delivery": 2}


@tool(kind="read")
def count_stock(item: str) -> int:
    """Count how many of an item are in the storeroom. Use when asked what is in stock."""
    stock = {"stapler": 17, "订书机": 17, "envelope": 46, "信封": 46}
    return next((count for name, count in stock.items() if name in item.lower()), 0)


@tool
def add_to_shopping_list(item: str) -> str:
    """Add an item to the shopping list. Use when asked to put something on that list."""
    with Path(__file__).with_name("shopping.txt").open("a", encoding="utf-8") as file:
        print(item, file=file)
    return f"Added: {item}"
