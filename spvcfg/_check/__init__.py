"""From a module to its report: run the rules, then word, locate and fold what they yield."""
