"""Settings, the home folder, keys and addresses."""
