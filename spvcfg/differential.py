"""Campaigns against spirv-val or any command, from Python. See docs/differential.md."""

from spvcfg._fuzz.campaign import Disagreement, Find, Summary
from spvcfg._fuzz.planning import fuzz

__all__ = ["Disagreement", "Find", "Summary", "fuzz"]
