"""The Actions, Agents, Checks, Notes and Tools pages."""
