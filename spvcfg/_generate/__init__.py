"""Makes modules to test with: random programs, every small graph, and edits of either."""
