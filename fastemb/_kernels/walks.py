"""These kernels take random walks on a graph, as in DeepWalk and node2vec.

No table grows with the pairs of edges.
"""

import numpy as np

from fastemb._kernels.arrays import Doubles, IntRows, Ints, Longs, OutDoubles, OutIntRows
from fastemb._kernels.intrinsics import address, greatest, least, prefetch
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.reading.word_table import MISSING
from fastemb._kernels.sampling import LINE_END, below, pick, random_bits, subkey

# Offsets and each node's sorted targets. Unless all weights are equal, their running sums and alias tables.
Edges = tuple[Longs, Ints, Doubles, IntRows]
# The factors for going back, to a neighbour of the last node, and further. The larger of the last two is 1.
Bias = tuple[float, float, float]
_SIDE_BY_SIDE = 32  # walks, whose cache misses overlap


@kernel
def accumulate_weights(offsets: Longs, weights: OutDoubles) -> None:
    """Turn the weights of each node's edges into a running sum that ends at 1."""
    for node in range(len(offsets) - 1):
        for edge in range(offsets[node] + 1, offsets[node + 1]):
            weights[edge] += weights[edge - 1]
        for edge in range(offsets[node], offsets[node + 1]):
            weights[edge] /= weights[offsets[node + 1] - 1]


@helper
def _chance(key: int, counter: int) -> float:
    return np.int64(random_bits(key, counter) >> np.uint64(11)) * 2.0**-53


@helper
def _by_weight(targets: Ints, aliases: IntRows, start: int, stop: int, bits: np.uint64) -> int:
    slot = start + below(bits, stop - start)
    return pick(aliases, slot, bits) if len(aliases) else targets[np.uint64(slot)]


@helper
def _weight_before(sums: Doubles, start: int, edge: int) -> float:
    return sums[edge - 1] if len(sums) and edge > start else float(edge - start)


@helper
def _weight(sums: Doubles, start: int, edge: int) -> float:
    return _weight_before(sums, start, edge + 1) - _weight_before(sums, start, edge) if edge >= 0 else 0.0


@helper
def _last_up_to(values: Ints | Doubles, start: int, stop: int, limit: float) -> int:
    """Return the last place whose sorted value is at most `limit`, or `start` if all values are above it.

    The search has no branch to mispredict.
    """
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (values[np.uint64(start + half)] <= limit)
        size -= half
    return start


@helper
def _edge_at(sums: Doubles, start: int, stop: int, point: float) -> int:
    """Return the edge at `point`, where the edges are laid end to end, each as long as its weight."""
    if not len(sums):
        return least(start + int(point), stop - 1)
    edge = _last_up_to(sums, start, stop, point)
    return least(edge + (sums[edge] <= point), stop - 1)


@helper
def _edge(graph: Edges, source: int, target: int) -> int:
    """Return the edge from `source` to `target`, or −1 if there is none. The source must have some edge."""
    offsets, targets, _, _ = graph
    edge = _last_up_to(targets, offsets[source], offsets[source + 1], target)
    return edge if targets[edge] == target else -1


@helper
def _near_edge(graph: Edges, last: int, node: int, i: int, cursor: int) -> tuple[int, int]:
    """Return the edge from `node` to a target that it shares with `last`, and the next `cursor`.

    The target is the i-th of whichever of the two nodes has fewer. The edge is −1 if the other node lacks
    that target, or if the target is `last` itself. The cursor runs through the other node's targets, in
    strides that double.
    """
    offsets, targets, _, _ = graph
    last_has_fewer = offsets[last + 1] - offsets[last] < offsets[node + 1] - offsets[node]
    own, other = (offsets[last] + i, node) if last_has_fewer else (offsets[node] + i, last)
    cursor, stop, stride = greatest(cursor, offsets[other]), offsets[other + 1], 1
    while cursor + stride < stop and targets[cursor + stride] <= targets[own]:
        stride *= 2
    cursor = _last_up_to(targets, cursor + stride // 2, least(stop, cursor + stride), targets[own])
    is_near = targets[cursor] == targets[own] and targets[own] != last
    return (cursor if last_has_fewer else own) if is_near else -1, cursor


@helper
def _exact_step(graph: Edges, last: int, node: int, fewest: int, bias: Bias, chance: float) -> int:
    """Return the next node of a biased walk, drawn without rejection.

    The step looks only at the `fewest` targets of the smaller of the two nodes, so a hub costs little.
    """
    (offsets, targets, sums, _), (back, near, far) = graph, bias
    start, stop, back_edge = offsets[node], offsets[node + 1], _edge(graph, node, last)
    back_weight, near_weight, far_edges = (
        _weight(sums, start, back_edge),
        0.0,
        stop - start - (back_edge >= 0),
    )
    cursor = 0
    for i in range(fewest):
        edge, cursor = _near_edge(graph, last, node, i, cursor)
        near_weight += _weight(sums, start, edge)
        far_edges -= edge >= 0
    far_weight = greatest(0.0, _weight_before(sums, start, stop) - near_weight - back_weight) * (
        far_edges > 0
    )
    cursor, point = 0, chance * (far * far_weight + near * near_weight + back * back_weight)
    if point < far * far_weight:
        point /= far
        for i in range(fewest):  # the point jumps over each other edge that lies before it
            edge, cursor = _near_edge(graph, last, node, i, cursor)
            if edge >= 0 and point >= _weight_before(sums, start, edge) - back_weight * (edge > back_edge):
                point += _weight(sums, start, edge)
        if back_edge >= 0 and point >= _weight_before(sums, start, back_edge):
            point += back_weight
        return targets[_edge_at(sums, start, stop, point)]
    point -= far * far_weight
    for i in range(fewest):
        edge, cursor = _near_edge(graph, last, node, i, cursor)
        point -= near * _weight(sums, start, edge)
        if edge >= 0 and point < 0:
            return targets[edge]
    return targets[greatest(back_edge, start)]


@helper
def _biased_step(graph: Edges, last: int, node: int, bias: Bias, key: int) -> int:
    """Return the next node of a biased walk, drawn by rejection sampling.

    Once the trials have cost as much as an exact step, an exact step is taken.
    """
    (offsets, targets, sums, aliases), (back, near, far) = graph, bias
    start, stop = offsets[node], offsets[node + 1]
    total, fewest = _weight_before(sums, start, stop), least(stop - start, offsets[last + 1] - offsets[last])
    surplus = (back - 1) * _weight(sums, start, _edge(graph, node, last)) / total if back > 1 else 0.0
    for trial in range(2 + fewest // 4):
        height = _chance(key, 2 * trial + 1) * (1 + surplus)
        if height >= 1:
            return last
        target = _by_weight(targets, aliases, start, stop, random_bits(key, 2 * trial + 2))
        if target == last:
            if height < back:
                return last
        elif height < least(near, far) or height < (near if _edge(graph, last, target) >= 0 else far):
            return target
    return _exact_step(graph, last, node, fewest, bias, _chance(key, 0))


@kernel
def walk(graph: Edges, origins: Ints, bias: Bias, key: int, first: int, out: OutIntRows) -> None:
    """Fill each row of `out` with a walk and a line end, from the walk number `first` on.

    The places past a dead end hold MISSING.
    """
    (offsets, targets, _, aliases), length = graph, out.shape[1] - 1
    is_biased = bias[0] != 1 or bias[1] != bias[2]
    for i in range(len(out)):
        out[i, 0], out[i, length] = origins[(first + i) % len(origins)], LINE_END
    for begin in range(0, len(out), _SIDE_BY_SIDE):
        end = least(begin + _SIDE_BY_SIDE, len(out))
        for step in range(1, length):
            for i in range(begin, end if is_biased else begin):  # what the first trial will read
                node = greatest(0, out[i, step - 1])
                bits = random_bits(subkey(key, (first + i) * length + step), 2)
                slot = offsets[node] + below(bits, offsets[node + 1] - offsets[node])
                prefetch(address(aliases) + 12 * slot if len(aliases) else address(targets) + 4 * slot)
                prefetch(address(targets) + 2 * (offsets[node] + offsets[node + 1]))
            for i in range(begin, end):
                node, bits = out[i, step - 1], random_bits(key, (first + i) * length + step)
                start, stop = offsets[np.uint64(greatest(0, node))], offsets[np.uint64(greatest(0, node) + 1)]
                if node < 0 or start == stop:
                    out[i, step] = MISSING
                elif is_biased and step > 1:
                    out[i, step] = _biased_step(graph, out[i, step - 2], node, bias, np.int64(bits))  # type: ignore[arg-type]
                else:
                    out[i, step] = _by_weight(targets, aliases, start, stop, bits)
