"""Differential campaigns against spirv-val, from Python. See docs/differential.md."""

from spvcfg._differential.campaign import Disagreement, Summary
from spvcfg._differential.planning import fuzz

__all__ = ["Disagreement", "Summary", "fuzz"]
