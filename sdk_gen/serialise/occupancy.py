"""What lies where in memory, and when. Thousands of buffers may be alive at once, so none is compared with each."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator


class Occupancy:
    """A segment tree over time. Node 1 spans all of it, and node n's halves are 2n and 2n + 1.

    A node's taken places are a sorted list of starts and ends in turn. Neighbours merge, which keeps lists short.
    """

    def __init__(self, lives: Iterable[range]) -> None:
        self._first_leaf = 1 << max((life.stop for life in lives), default=0).bit_length()
        self._throughout: defaultdict[int, list[int]] = defaultdict(list)  # Taken for a node's whole span.
        self._at_times: defaultdict[int, list[int]] = defaultdict(list)  # Taken for any part of it.

    def take_lowest(self, size: int, life: range) -> int:
        """Takes the lowest gap that is free for all of `life`, and returns its start."""
        inside = list(self._nodes_that_make_up(life))
        above = _ancestors(inside)
        taken = [*map(self._at_times.get, inside), *map(self._throughout.get, above)]
        start = _lowest_gap([edges for edges in taken if edges], size)
        for node in inside:
            _mark(self._throughout[node], start, start + size)
        for node in (*inside, *above):
            _mark(self._at_times[node], start, start + size)
        return start

    def _nodes_that_make_up(self, life: range) -> Iterator[int]:
        low, high = self._first_leaf + life.start, self._first_leaf + life.stop
        while low < high:
            if low % 2:
                yield low
            if high % 2:
                yield high - 1
            low, high = (low + 1) // 2, high // 2


def _ancestors(nodes: Iterable[int]) -> set[int]:
    found = set()
    for node in nodes:
        while (node := node // 2) and node not in found:
            found.add(node)
    return found


def _lowest_gap(taken: list[list[int]], size: int) -> int:
    start, has_moved = 0, True
    while has_moved:
        has_moved = False
        for edges in taken:
            position = bisect_right(edges, start)
            if position % 2 or (position < len(edges) and edges[position] < start + size):
                start, has_moved = edges[position | 1], True
    return start


def _mark(edges: list[int], start: int, end: int) -> None:
    first, last = bisect_left(edges, start), bisect_right(edges, end)
    # An odd position is within a place that is taken already, whose edge serves.
    edges[first:last] = [start] * (first % 2 == 0) + [end] * (last % 2 == 0)


class Skyline:
    """For each moment, the end of the topmost buffer, as an index into the size table. At first that is zero."""

    def __init__(self) -> None:
        self._starts, self._tops = [0], [0]

    def tops(self, life: range) -> list[int]:
        first, stop = bisect_right(self._starts, life.start) - 1, bisect_left(self._starts, life.stop)
        return sorted(set(self._tops[first:stop]) - {0}) or [0]

    def cover(self, life: range, top: int) -> None:
        first, stop = bisect_left(self._starts, life.start), bisect_right(self._starts, life.stop)
        self._starts[first:stop] = life.start, life.stop
        self._tops[first:stop] = top, self._tops[stop - 1]
