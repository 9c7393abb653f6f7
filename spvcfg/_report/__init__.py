"""Findings, reports and baselines: as data, and as text."""
