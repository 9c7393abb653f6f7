"""What develops and measures spvcfg, and is not installed with it."""
