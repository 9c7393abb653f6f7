"""The sources driver: which shaders a run compiles, how, and what it leaves out."""
