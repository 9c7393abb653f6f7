"""Runs the rules. Findings and reports are here as data, and as text."""
