"""From a stored module to its worded report, or to its repaired file."""
