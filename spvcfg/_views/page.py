"""One HTML page that loads nothing: the module as data, and the script that draws it."""

import base64
import hashlib
import json
import re
from graphlib import TopologicalSorter
from importlib.resources import files
from string import Template
from typing import Any

_IMPORT = re.compile(r'^import [^;]* from "\./([\w.]+)";\n', re.M)


def _read(name: str) -> str:
    return files(__package__).joinpath("browser").joinpath(name).read_text(encoding="utf-8")


def _script() -> str:
    """The modules as one, each after those that it imports. Their top-level names all differ."""
    texts, pending = dict[str, str](), ["main.js"]
    for name in pending:
        if name not in texts:
            texts[name] = _read(name)
            pending += _IMPORT.findall(texts[name])
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in texts.items()})
    return "".join(_IMPORT.sub("", texts[name]) for name in order.static_order())


def page(description: dict[str, Any]) -> str:
    script, data = _script(), json.dumps(description, separators=(",", ":"))
    return Template(_read("page.html")).substitute(
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=_read("page.css"),
        description=data.replace("<", "\\u003c"),
        script=script,
    )
