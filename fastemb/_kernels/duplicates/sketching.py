"""This kernel sums up a text's runs twice: in a code by which to find candidates, and in an outline.

The code is a weighted MinHash. A run wins a race in proportion to its weight, so two texts agree in a byte
with a probability that is the weight of their shared runs over that of all their runs.

The outline bounds a score. A bit that only one of two outlines has stands for a run that only that text has.
A light run, which is below the least weight of a difference, sets one bit. A heavy one sets a bit for each
time that it has that weight, up to three. Boilerplate sets none, as it would only fill the bits.
"""

import numpy as np
from llvmlite import ir

from fastemb._kernels.arrays import Ints, LongRows, OutFloats, OutLongRows
from fastemb._kernels.duplicates.runs import RunRoom, Wording, halvings_of, rarity_of, weight_of, write_runs
from fastemb._kernels.emitter import FLOAT, INT, LONG, Emitter
from fastemb._kernels.intrinsics import Address, Count, address, count_ones, emitted, least
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.sampling import subkey

_HASHES = 64  # in a code, each of one byte
_PERMUTATIONS = [pow(0x2C92_77B5, power**3 + 1, 1 << 32) for power in range(_HASHES)]
_MULTIPLIER = 0x9E37_79B9
# An outline has the bits of the heavy runs, those of the light ones, and the sum of all their weights.
_HEAVY_LONGS = 4
_LIGHT_LONGS = 3
_WEIGHT = _HEAVY_LONGS + _LIGHT_LONGS
_ROOM_FOR_ROUNDING = 1.00001


@emitted
def _write_winners(emit: Emitter, hashes: Address, slownesses: Address, count: Count, code: Address) -> None:
    """Hold a race among the runs for each byte of the code, and write a hash of each winner's time."""
    b = emit.ir
    integers = ir.VectorType(INT, _HASHES)
    floats = ir.VectorType(FLOAT, _HASHES)
    best = emit.variable(emit.constant(float("inf"), _HASHES))
    with emit.loop(count) as run:
        own = emit.splat(emit.read(emit.offset(hashes, run, 4), INT), _HASHES)
        draws = b.lshr(b.mul(own, integers(_PERMUTATIONS)), integers([1] * _HASHES))
        slowness = emit.splat(emit.read(emit.offset(slownesses, run, 4), FLOAT), _HASHES)
        times = b.fmul(b.sitofp(draws, floats), slowness)
        b.store(b.select(b.fcmp_ordered("<", b.load(best), times), b.load(best), times), best)
    mixed = b.mul(b.bitcast(b.load(best), integers), integers([_MULTIPLIER] * _HASHES))
    high_bytes = b.trunc(b.lshr(mixed, integers([24] * _HASHES)), ir.VectorType(ir.IntType(8), _HASHES))
    emit.store(code, b.bitcast(high_bytes, ir.VectorType(LONG, _HASHES // 8)))


@helper
def _set_bit(outlines: OutLongRows, row: int, place: int, is_set: bool) -> None:
    outlines[np.uint64(row), np.uint64(place >> 6)] |= np.int64(is_set) << (place & 63)


@kernel
def write_sketches(
    wording: Wording,
    least_weight: int,
    rows: Ints,
    room: RunRoom,
    slownesses: OutFloats,
    codes: OutLongRows,
    outlines: OutLongRows,
) -> None:
    # These two have served their purpose once the runs are written.
    hashes = room.word_ends
    weights = room.passages
    for row in rows:
        runs = np.uint64(write_runs(wording, row, room))
        for place in range(runs):
            slownesses[place] = rarity_of(room.keys[place], wording.rarities)
        total = 0
        for place in range(runs):  # without the lookups, this loop vectorises
            weight = weight_of(room.keys[place], slownesses[place])
            total += np.int32(weight)  # type: ignore[assignment]
            weights[place] = np.int32(weight) if halvings_of(room.keys[place]) == 0 else 0
            slownesses[place] = np.float32(1) / weight
            hashes[place] = subkey(room.keys[place], 0) | 1
        _write_winners(address(hashes), address(slownesses), runs, address(codes) + _HASHES * row)

        for word in range(_WEIGHT):
            outlines[row, word] = 0
        outlines[row, _WEIGHT] = total
        for place in range(runs):
            bits = hashes[place]
            own = weights[place]
            among_heavy = bits >> 24 & 0xFF
            among_light = 64 * _HEAVY_LONGS + ((bits >> 16 & 0xFFFF) * _LIGHT_LONGS >> 10)
            _set_bit(outlines, row, among_heavy if own >= least_weight else among_light, own > 0)
            if own >= 2 * least_weight:
                _set_bit(outlines, row, bits >> 16 & 0xFF, True)
                _set_bit(outlines, row, bits >> 8 & 0xFF, own >= 3 * least_weight)


@helper
def _only_in(outlines: LongRows, row: int, other: int, start: int, stop: int) -> int:
    count = 0
    for word in range(start, stop):
        count += count_ones(outlines[np.uint64(row), word] & ~outlines[np.uint64(other), word])
    return count


@helper
def may_reach(outlines: LongRows, least_weight: int, first: int, second: int, floor: float) -> bool:
    """Tell whether two outlines allow a score of the floor."""
    heavy_in_first = least_weight * _only_in(outlines, first, second, 0, _HEAVY_LONGS)
    heavy_in_second = least_weight * _only_in(outlines, second, first, 0, _HEAVY_LONGS)
    light_in_first = least_weight * _only_in(outlines, first, second, _HEAVY_LONGS, _WEIGHT)
    light_in_second = least_weight * _only_in(outlines, second, first, _HEAVY_LONGS, _WEIGHT)
    shared = float(
        least(outlines[first, _WEIGHT] - heavy_in_first, outlines[second, _WEIGHT] - heavy_in_second)
    )
    lengths = (shared + heavy_in_first + light_in_first) * (shared + heavy_in_second + light_in_second)
    return shared**2 * _ROOM_FOR_ROUNDING >= floor**2 * lengths
