"""Shader sources: how each is built, what it depends on, and what its compiler says."""
