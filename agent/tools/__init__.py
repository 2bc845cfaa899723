"""What a tool is, and the tools that come with Stepglass."""
