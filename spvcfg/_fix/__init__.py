"""Repairs a module without changing where any invocation goes. docs/fix.md gives the promises."""
