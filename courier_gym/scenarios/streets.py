"""A street graph, and the shortest ways through it. SciPy is loaded only when a way is asked for."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError

VEHICLES = ("walking", "bicycle", "motorbike", "car")

_SAMPLE_METRES = 25  # between the points by which the nearest segments are found
_SEGMENTS_TRIED = 8
_CORNER_METRES = 1  # a point this near to the end of its segment stands on the junction
_MOST_SHORTCUTS = 400  # that one node's removal may add
_CELLS_AT_ONCE = 4_000_000  # of Dijkstra's sources times nodes


@dataclass(frozen=True, eq=False)
class Streets:
    """Straight segments between nodes, and who may travel along each, in which direction.

    Attributes:
        nodes: (nodes, 2) metres east and north.
        segments: (segments, 2) the rows of each segment's first and second node.
        access: (segments, 4, 2) whether walkers, bicycles, motorbikes and cars may go forwards and backwards.
        doorless: (segments,) true for bridges, tunnels and motorways, where no trip starts or ends.
        water: (corners, 2) the outline of a river, for pictures.
        credit: Whom a picture of these streets must name.
    """

    nodes: Array
    segments: Array
    access: Array
    doorless: Array
    water: Array = field(default_factory=lambda: np.zeros((0, 2)))
    credit: str = ""

    def lines(self) -> Array:
        """(segments, 2, 2) the positions of each segment's two ends."""
        return np.asarray(self.nodes[self.segments])

    def lengths(self) -> Array:
        """(segments,) metres."""
        return _lengths(self.nodes, *self.segments.T)

    def only(self, kept: Array) -> "Streets":
        """Some of the segments, and their nodes.

        Args:
            kept: (segments,) true for each segment to keep.
        """
        rows, segments = np.unique(self.segments[kept], return_inverse=True)
        return dataclasses.replace(
            self,
            nodes=self.nodes[rows],
            segments=segments.reshape(-1, 2).astype(np.int32),
            access=self.access[kept],
            doorless=self.doorless[kept],
        )


class VehicleNetwork:
    """The largest part of the streets in which a vehicle can get from anywhere to anywhere."""

    def __init__(self, streets: Streets, vehicle: str) -> None:
        from scipy.sparse.csgraph import connected_components
        from scipy.spatial import KDTree

        access = streets.access[:, VEHICLES.index(vehicle)]
        graph = _matrix(*_arcs(streets.nodes, streets.segments, access), len(streets.nodes))
        first, second = connected_components(graph, connection="strong")[1][streets.segments].T
        inside = access.any(axis=1) & (first == second)
        if not inside.any():
            raise CourierGymError(f"the streets have no round trip that is open to {vehicle!r}.")
        inside &= first == np.bincount(first[inside], streets.lengths()[inside]).argmax()
        self._streets, self._access = streets.only(inside), access[inside]

        with_doors = np.flatnonzero(~self._streets.doorless | self._streets.doorless.all())
        counts = (self._streets.lengths()[with_doors] // _SAMPLE_METRES + 1).astype(np.int64)
        self._sampled = with_doors.repeat(counts)
        shares = (_counted(counts) + 0.5) / counts.repeat(counts)
        self._samples = KDTree(_along(self._streets.lines()[self._sampled], shares))

    def nearest(self, points: Array) -> tuple[Array, Array, Array]:
        """For each point: its nearest segment, the share of the way along it, and the metres to there."""
        count = min(_SEGMENTS_TRIED, len(self._sampled))
        tried = self._sampled[self._samples.query(points, range(1, count + 1))[1]]
        lines = self._streets.nodes[self._streets.segments[tried]]
        run, offset = lines[..., 1, :] - lines[..., 0, :], points[:, None] - lines[..., 0, :]
        shares = np.clip((offset * run).sum(axis=-1) / np.maximum((run * run).sum(axis=-1), 1e-12), 0, 1)
        gaps = np.linalg.norm(offset - shares[..., None] * run, axis=-1)
        best = np.arange(len(points)), gaps.argmin(axis=1)
        return tried[best], shares[best], gaps[best]

    def snapped(self, points: Array) -> Array:
        """The nearest spot on a street to each point."""
        rows, shares, _ = self.nearest(points)
        return _along(self._streets.lines()[rows], shares)

    def joined(self, points: Array) -> "Router":
        """The network, with a node where each point meets its nearest segment."""
        streets = self._streets
        rows, shares, _ = self.nearest(points)
        entries = streets.segments[rows, shares.round().astype(np.int64)].astype(np.int64)
        midway = np.minimum(shares, 1 - shares) * streets.lengths()[rows] > _CORNER_METRES
        cuts, cut_of = np.unique(np.column_stack([rows, shares])[midway], axis=0, return_inverse=True)
        entries[midway] = len(streets.nodes) + cut_of.ravel()
        cut_rows = cuts[:, 0].astype(np.int64)
        nodes = np.concatenate([streets.nodes, _along(streets.lines()[cut_rows], cuts[:, 1])])

        # Each segment becomes a chain: its first node, its cuts in order, and its second node.
        every = np.arange(len(streets.segments))
        owners = np.concatenate([every, cut_rows, every])
        chain = np.concatenate(
            [streets.segments[:, 0], np.arange(len(streets.nodes), len(nodes)), streets.segments[:, 1]]
        )
        order = np.argsort(owners, kind="stable")
        owners, chain = owners[order], chain[order]
        links = owners[1:] == owners[:-1]
        pieces = np.column_stack([chain[:-1], chain[1:]])[links]
        arcs = _arcs(nodes, pieces, self._access[owners[1:][links]])
        gaps = np.linalg.norm(points - nodes[entries], axis=1)
        return Router(nodes, _matrix(*arcs, len(nodes)), entries, gaps)


def networks_of(streets: Streets, vehicles: Sequence[str]) -> list[VehicleNetwork]:
    """One for each vehicle. Those that may use the same streets share it."""
    keys = [streets.access[:, VEHICLES.index(name)].tobytes() for name in vehicles]
    networks = {
        key: VehicleNetwork(streets, name) for key, name in dict(zip(keys, vehicles, strict=True)).items()
    }
    return [networks[key] for key in keys]


@dataclass(frozen=True, eq=False)
class Router:
    """Shortest ways between some points. Each point walks straight to its entry into the streets."""

    nodes: Array  # (nodes, 2) metres
    graph: Any  # sparse (from, to) metres
    entries: Array  # (points,) rows of `nodes`
    gaps: Array  # (points,) metres to the entry

    def table(self) -> Array:
        """(from, to) metres between all the points."""
        from scipy.sparse.csgraph import dijkstra

        graph, entries = _contracted(self.graph, self.entries)
        table = np.empty((len(entries), len(entries)), np.float32)
        step = max(_CELLS_AT_ONCE // graph.shape[0], 1)
        for start in range(0, len(entries), step):
            rows = slice(start, start + step)
            table[rows] = (
                dijkstra(graph, indices=entries[rows])[:, entries] + self.gaps[rows, None] + self.gaps
            )
        np.fill_diagonal(table, 0)
        return table

    def path(self, start: int, end: int, most_metres: float = np.inf) -> Array:
        """(corners, 2) from one point's entry to another's. A bound on its length shortens the search."""
        from scipy.sparse.csgraph import dijkstra

        _, before = dijkstra(
            self.graph, indices=self.entries[start], return_predecessors=True, limit=most_metres
        )
        rows = [self.entries[end]]
        while before[rows[-1]] >= 0:
            rows.append(before[rows[-1]])
        return np.asarray(self.nodes[rows[::-1]])


def _contracted(graph: Any, entries: Array) -> tuple[Any, Array]:
    """A smaller graph with the same distances between `entries`, and their rows in it.

    Most nodes are bends and minor junctions. Each round removes some that are not neighbours, and gives
    every way through one a shortcut.
    """
    while True:
        count, arcs = graph.shape[0], graph.tocoo()
        tails, heads, metres = arcs.row, arcs.col, arcs.data
        outs = np.diff(graph.indptr)
        shortcuts = np.bincount(heads, minlength=count) * outs
        removed = shortcuts <= _MOST_SHORTCUTS
        removed[entries] = False
        turn = shortcuts + np.random.default_rng(0).random(count)
        removed[np.where(turn[tails] > turn[heads], tails, heads)[removed[tails] & removed[heads]]] = False
        if removed.sum() <= count / 50:
            return graph, entries
        into = np.flatnonzero(removed[heads])
        ways = outs[heads[into]]
        into = into.repeat(ways)
        onward = graph.indptr[heads[into]] + _counted(ways)
        stay, renumbered = ~(removed[tails] | removed[heads]), np.cumsum(~removed) - 1
        graph = _matrix(
            renumbered[np.concatenate([tails[stay], tails[into]])],
            renumbered[np.concatenate([heads[stay], heads[onward]])],
            np.concatenate([metres[stay], metres[into] + metres[onward]]),
            count - removed.sum(),
        )
        from courier_gym.scenarios.distances import drop_detours

        drop_detours(graph.indptr, graph.indices, graph.data, np.full(graph.shape[0], -1))
        graph.eliminate_zeros()
        entries = renumbered[entries]


def _arcs(nodes: Array, segments: Array, access: Array) -> tuple[Array, Array, Array]:
    tails, heads = np.concatenate([segments[access[:, 0]], segments[access[:, 1], ::-1]]).T
    return tails, heads, np.maximum(_lengths(nodes, tails, heads), 1e-6)  # a sparse matrix may drop a zero


def _matrix(tails: Array, heads: Array, metres: Array, count: int) -> Any:
    """Of parallel arcs only the shortest is kept, since a sparse matrix would add them up."""
    from scipy.sparse import csr_array

    rows = np.argsort(metres, kind="stable")
    rows = rows[tails[rows] != heads[rows]]
    rows = rows[np.unique(tails[rows].astype(np.int64) * count + heads[rows], return_index=True)[1]]
    ends = tails[rows].astype(np.int32), heads[rows].astype(np.int32)
    return csr_array((metres[rows], ends), shape=(count, count))


def _lengths(nodes: Array, tails: Array, heads: Array) -> Array:
    return np.asarray(np.linalg.norm(nodes[heads] - nodes[tails], axis=1))


def _along(lines: Array, shares: Array) -> Array:
    return np.asarray(lines[:, 0] + shares[:, None] * (lines[:, 1] - lines[:, 0]))


def _counted(counts: Array) -> Array:
    """From [2, 3] to [0, 1, 0, 1, 2]."""
    return np.asarray(np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts))
