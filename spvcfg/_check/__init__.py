"""Runs the rules."""
