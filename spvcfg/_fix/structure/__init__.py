"""Gives any control flow a legal structure, keeping the declarations that are sound.

The steps are the modules, in this order: `irreducible` gives each cycle one entry, `loops` chooses
each loop's merge block and continue target, `tree` and `plan` decide where every construct ends,
`route` finds a legal way for each edge, and `junctions` writes the new blocks and their phis.
"""
