"""Shrinks a module while a predicate holds."""
