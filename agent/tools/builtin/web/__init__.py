"""The tools that search the web and fetch pages."""
