"""Views of a module's structure: the public objects, flow facts, the outline and pictures."""
