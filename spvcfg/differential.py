"""Differential campaigns against spirv-val, from Python. See docs/differential.md."""

from spvcfg._fuzz.campaign import Disagreement, Summary
from spvcfg._fuzz.planning import fuzz

__all__ = ["Disagreement", "Summary", "fuzz"]
