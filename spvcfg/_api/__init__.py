"""The public functions, and the released object model as a facade over `_module`."""
