"""SPIRV-Tools, as a library or as programs: the assembler, and the oracle of differential tests."""
