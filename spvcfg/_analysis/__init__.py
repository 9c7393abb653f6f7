"""What can be derived from a module's graphs."""
