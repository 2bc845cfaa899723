"""Everything between a prompt and a reply: endpoints, wire formats and their faults."""
