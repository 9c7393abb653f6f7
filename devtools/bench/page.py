"""The benchmarks of the page, for docs/structure.md. They need Chromium."""

import shutil
from pathlib import Path
from statistics import median
from typing import Any

from devtools.bench import workloads
from devtools.bench.timing import costs, heading, row
from spvcfg._module.module import open_module

# Each ends when the next frame has been drawn.
_PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
_OPENED = f"async () => {{ {_PAINTED} return performance.now(); }}"
_CLICK = f"""async ([selector, number]) => {{
  const all = document.querySelectorAll(selector), start = performance.now();
  all[number % all.length].dispatchEvent(new MouseEvent("click", {{bubbles: true}}));
  {_PAINTED} return performance.now() - start;
}}"""


def _figures(browser: Any, path: Path) -> list[str]:
    tab = browser.new_page(viewport={"width": 1500, "height": 900})
    tab.goto(path.as_uri())
    figures = [f"{tab.evaluate(_OPENED):.0f} ms"]
    for selector in (".handle", ".node"):  # a large function starts with no block in view
        times = [tab.evaluate(_CLICK, [selector, number]) for number in range(1, 22)]
        figures.append(f"{median(times):.0f} ms, {max(times):.0f} ms")
    tab.close()
    return figures


def run(ours: Path) -> None:
    from playwright.sync_api import sync_playwright

    modules = {
        "the heavy shader with most blocks": max(
            workloads.heavy().iterdir(), key=lambda p: open_module(p.read_bytes()).facts.block_count
        ),
        "10,000 blocks of ifs": workloads.shape("ifs", 3333),
        "the same with random merges": workloads.faulty("random merges", 10_000),
    }
    heading("module", "writing it", "size", "opening it", "opening or closing", "selecting")
    with sync_playwright() as driver:
        program, out = shutil.which("chromium"), workloads.WORK / "page.html"
        browser = driver.chromium.launch(executable_path=program, args=["--disable-gpu"])
        for name, path in modules.items():
            seconds = costs((ours, "graph", path, "-o", out), runs=3)[0].cpu
            row(
                name,
                f"{seconds:.1f} s",
                f"{out.stat().st_size / 1e6:.1f} MB",
                *_figures(browser, out),
            )
