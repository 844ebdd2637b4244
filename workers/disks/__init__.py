"""Block devices: what is under a folder, which one is which, and which may be formatted."""
