"""Runs users' commands, and leaves nothing of them behind."""
