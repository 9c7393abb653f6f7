"""A module as objects, over the facts that the C core computes."""
