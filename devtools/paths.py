"""Where the project is."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Where `make` has put its tools. It differs when a wheel is tested from a copy of the project.
CHECKOUT = Path(os.environ.get("SPVCFG_CHECKOUT", ROOT))
