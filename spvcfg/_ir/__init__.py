"""The editable form of a module. Every change to a module goes through its rewriter."""
