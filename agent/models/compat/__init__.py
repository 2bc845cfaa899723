"""What endpoints refuse, how to tell, and what we have learned of them."""
