"""Models that run on this computer, with no key."""
