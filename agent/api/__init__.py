"""The public surface: `Assistant`, its reports and events, and the HTTP service."""
