"""What a race's times come to: ratios, targets, tables and a chart."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from .cases import SETS
from .engines import ENGINES, OURS
from .tables import Target, markdown_table

OURS_ON_AVX2 = f"{OURS}, AVX2"
PEERS = [engine for engine in ENGINES if engine != OURS]
# The most that the geometric mean and the worst model may be, by set and threads.
_LIMITS = {("float", 1): (0.85, 1.05), ("float", 2): (0.90, 1.15), ("int8", 1): (0.70, 1.00)}


@dataclass
class Heat:
    """One model at one thread count."""

    model: str
    threads: int
    seconds: dict[str, list[float]]  # For each engine, a time from each round.
    absent: dict[str, str]  # Why the others have none.

    @property
    def best_peer(self) -> str | None:
        peers = [engine for engine in PEERS if engine in self.seconds]
        return min(peers, key=lambda engine: statistics.median(self.seconds[engine]), default=None)

    def ratio(self, engine: str = OURS) -> float:
        """Infinite where either side has no right answer, so that no target is met by default."""
        if engine not in self.seconds or self.best_peer is None:
            return math.inf
        rounds = zip(self.seconds[engine], self.seconds[self.best_peer], strict=True)
        return statistics.median(ours / theirs for ours, theirs in rounds)


def threads_text(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


def _groups(heats: Sequence[Heat]) -> Iterator[tuple[str, int, list[Heat]]]:
    set_of = {model: name for name, models in SETS.items() for model in models}
    for name in (*SETS, "other"):
        for threads in sorted({heat.threads for heat in heats}):
            if group := [h for h in heats if (set_of.get(h.model, "other"), h.threads) == (name, threads)]:
                yield name, threads, group


def _title(name: str, threads: int) -> str:
    return f"{name.capitalize()} models, {threads_text(threads)}"


def targets(heats: Sequence[Heat]) -> Iterator[Target]:
    for name, threads, group in _groups(heats):
        if (name, threads) in _LIMITS:
            mean_limit, worst_limit = _LIMITS[name, threads]
            title, worst = _title(name, threads), max(group, key=Heat.ratio)
            # The mean of a part of the set says nothing about the target.
            if len(group) == len(SETS[name]):
                yield Target(f"{title}: geometric mean", _mean_ratio(group, OURS), mean_limit)
            yield Target(f"{title}: the worst, {worst.model}", worst.ratio(), worst_limit)


def _mean_ratio(heats: Sequence[Heat], engine: str) -> float:
    return statistics.geometric_mean(heat.ratio(engine) for heat in heats)


def tables(heats: Sequence[Heat]) -> Iterator[str]:
    for name, threads, group in _groups(heats):
        engines = [e for e in (OURS, OURS_ON_AVX2, *PEERS) if any(e in heat.seconds for heat in group)]
        ratios = {OURS: "Ratio"} | ({OURS_ON_AVX2: "Ratio, AVX2"} if OURS_ON_AVX2 in engines else {})
        rows = [
            [heat.model, *(_time_cell(heat, e) for e in engines), *(f"{heat.ratio(e):.2f}" for e in ratios)]
            for heat in group
        ]
        rows.append(
            ["Geometric mean", *[""] * len(engines), *(f"{_mean_ratio(group, e):.2f}" for e in ratios)]
        )
        yield markdown_table([f"{_title(name, threads)} (ms)", *engines, *ratios.values()], rows)
    if reasons := {(heat.model, engine): why for heat in heats for engine, why in heat.absent.items()}:
        yield markdown_table(("Model", "Left out", "Why"), [(*key, why) for key, why in reasons.items()])


def _time_cell(heat: Heat, engine: str) -> str:
    if engine not in heat.seconds:
        return ""
    text = f"{statistics.median(heat.seconds[engine]) * 1e3:#.3g}".rstrip(".")
    return f"**{text}**" if engine == heat.best_peer else text


_WIDTH, _ROW, _BARS_LEFT, _BARS_WIDTH, _LARGEST_RATIO = 760, 20, 220, 400, 1.5
_WIN, _LOSS = "#2b7bba", "#d9662b"


def chart(heats: Sequence[Heat]) -> str:
    """An SVG with a bar for each ratio. It has a ground of its own, so that it reads on a dark page."""

    def position(ratio: float) -> float:
        return round(_BARS_LEFT + min(ratio, _LARGEST_RATIO) / _LARGEST_RATIO * _BARS_WIDTH, 1)

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'

    y = _ROW
    shapes = [text(10, y, f"{OURS}'s time over the fastest peer's. Shorter is better.", 'font-size="14"')]
    for name, threads, group in _groups(heats):
        y += 2 * _ROW
        title = f"{_title(name, threads)}: geometric mean {_mean_ratio(group, OURS):.2f}"
        shapes.append(text(10, y, title, 'font-weight="bold"'))
        shapes.append(text(position(1), y, "peer", 'text-anchor="middle" fill="#666"'))
        shapes.append(f'<path d="M{position(1)} {y + 4}v{len(group) * _ROW + 2}" stroke="#666"/>')
        for heat in group:
            y, ratio = y + _ROW, heat.ratio()
            bar = f"M{_BARS_LEFT} {y - 4}H{position(ratio)}"
            shapes += [
                text(_BARS_LEFT - 8, y, heat.model, 'text-anchor="end"'),
                f'<path d="{bar}" stroke="{_WIN if ratio <= 1 else _LOSS}" stroke-width="13"/>',
                text(position(max(ratio, 1)) + 8, y, f"{ratio:.2f} of {heat.best_peer}"),
            ]
    size = f'width="{_WIDTH}" height="{y + _ROW}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
