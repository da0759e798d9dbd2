"""Turns samples into the lines of a Markdown table."""

from dataclasses import dataclass
from statistics import median

from measure import Results
from rows import Entrant, Row

HEAD = """\
| Work | redkit | Peers | Ratio to the best peer | Target | CPU µs each, client + server |
|---|--:|---|--:|---|---|"""


@dataclass(frozen=True)
class Line:
    row: Row
    results: Results

    def values(self, entrant: Entrant) -> list[float]:
        return [self.row.figure.read(sample) for sample in self.results[entrant]]

    @property
    def is_whole(self) -> bool:
        return len(self.results) == len(self.row.work.entrants)

    @property
    def best_peer(self) -> Entrant | None:
        peers = self.row.work.entrants[1:] if self.is_whole else ()
        best = min if self.row.figure.is_cost else max
        return best(peers, key=lambda peer: median(self.values(peer)), default=None)

    @property
    def ratio(self) -> float | None:
        if self.best_peer is None or not self.row.figure.relative:
            return None
        return median(self.values(self.row.work.entrants[0])) / median(self.values(self.best_peer))

    def show(self, entrant: Entrant) -> str:
        if entrant not in self.results:
            return "failed"
        values = self.values(entrant)
        middle, spread = median(values), max(values) - min(values)
        shown = self.row.figure.template.format(middle)
        return shown + (f" ±{spread / 2 / middle:.0%}" if middle and len(values) > 1 else "")

    def label(self, peer: Entrant) -> str:
        is_foreign = peer.language != self.row.work.entrants[0].language
        return peer.library + (f" from {peer.language}" if is_foreign else "")

    def verdict(self) -> str:
        row, figure = self.row, self.row.figure
        if row.target is None or not self.is_whole:
            return ""
        score = self.ratio or median(self.values(row.work.entrants[0]))
        bound = f"{row.target:.2f}×" if figure.relative else figure.template.format(row.target)
        if figure.is_cost:
            return f"≤ {bound} " + ("met" if score <= row.target else "**missed**")
        return f"≥ {bound} " + ("met" if score >= row.target else "**missed**")

    def cpu(self, entrant: Entrant | None) -> str:
        samples = self.results.get(entrant, []) if entrant else []
        if not samples or "client" not in samples[0] or self.row.figure.is_cost:
            return ""
        micros = (
            median(s[side] / s["count"] * 1e6 for s in samples) for side in ("client", "server")
        )
        return " + ".join(f"{one:,.{0 if one >= 100 else 1 if one >= 1 else 2}f}" for one in micros)

    def __str__(self) -> str:
        ours, *peers = self.row.work.entrants
        cells = [
            f"`{self.row.name}` {self.row.title}",
            self.show(ours),
            "; ".join(f"{self.label(peer)} {self.show(peer)}" for peer in peers),
            f"{self.ratio:.2f}×" if self.ratio else "",
            self.verdict(),
            ", against ".join(filter(None, [self.cpu(ours), self.cpu(self.best_peer)])),
        ]
        return f"| {' | '.join(cells)} |"
