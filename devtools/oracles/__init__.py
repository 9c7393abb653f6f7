"""Independent judges of what spvcfg says and does: interpreters, plain twins and translators."""
