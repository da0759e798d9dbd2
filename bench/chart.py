"""Draws the ratios in docs/benchmarks.md as docs/benchmarks.svg."""

import math
import re
from pathlib import Path
from xml.sax.saxutils import escape

from rows import ROWS

DOCS = Path(__file__).parents[1] / "docs"
LEFT, PER_DOUBLING, LOWEST, HIGHEST, LINE = 190, 62, -1, 8, 15
AHEAD, SHORT, BEHIND = "#2a7d4f", "#c98a1b", "#c0392b"


def position(ratio: float) -> float:
    return LEFT + (min(max(math.log2(ratio), LOWEST), HIGHEST) - LOWEST) * PER_DOUBLING


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def main() -> None:
    page = (DOCS / "benchmarks.md").read_text()
    found = re.findall(r"^\| `(\S+)` .*? \| ([\d.]+)× \| (≥.*?) \|", page, re.M)
    targets = {row.name: row.target or 0 for row in ROWS}
    height, one = 50 + LINE * len(found), position(1)
    parts = [text(LEFT, 14, "Times the fastest peer's rate. A tick marks the target.")]
    for ratio in (2.0**power for power in range(LOWEST, HIGHEST + 1)):
        parts.append(f'<path d="M{position(ratio)} 36V{height}" stroke="#ddd"/>')
        parts.append(text(position(ratio), 32, f"{ratio:g}×", "middle"))
    for index, (name, shown, verdict) in enumerate(found):
        y, end, goal = 50 + LINE * index, position(float(shown)), position(targets[name])
        colour = AHEAD if verdict.endswith("met") else SHORT if end >= one else BEHIND
        parts.append(f'<path d="M{one} {y - 4}H{end:.1f}" stroke="{colour}" stroke-width="9"/>')
        parts.append(f'<path d="M{goal:.1f} {y - 10}v12" stroke="#000" stroke-width="1.5"/>')
        parts += [text(LEFT - 8, y, name, "end"), text(max(end, one, goal) + 5, y, f"{shown}×")]
    size = f'viewBox="0 0 {position(2**HIGHEST) + 40:.0f} {height}"'
    style = 'font-family="sans-serif" font-size="11" style="background:#fff"'
    svg = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    (DOCS / "benchmarks.svg").write_text("\n".join(svg))


if __name__ == "__main__":
    main()
