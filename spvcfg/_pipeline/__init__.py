"""A file's way to its report."""
