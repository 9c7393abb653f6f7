"""The binary format: grammar tables, the construct decoder, and instructions as text."""
