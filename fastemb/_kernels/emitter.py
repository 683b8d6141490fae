"""This module provides a small vocabulary for writing SIMD loops in LLVM IR.

The vectors are LLVM's own, not one instruction set's, so the code compiles for any CPU.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from fastemb._kernels.internals import lowering, settings

Value = Any
FLOAT, INT, LONG = ir.FloatType(), ir.IntType(32), ir.IntType(64)


def _lanes() -> int:
    if forced := os.environ.get("FASTEMB_LANES"):
        return 16 if forced == "16" else 8
    return 16 if "+avx512f" in settings.cpu_features() else 8


LANES = _lanes()
VECTOR_BYTES = 4 * LANES


def _byte_products() -> str:
    """Name the best way in which this CPU multiplies bytes."""
    features = settings.cpu_features().split(",")
    if LANES == 16 and "+avx512bw" in features:
        return "vnni" if "+avx512vnni" in features else "avx512"
    return "avx2" if "+avx2" in features else "generic"


BYTE_PRODUCTS = _byte_products()


class Emitter:
    """An emitter wraps an IR builder. Addresses are 64-bit integers, and vectors hold float32."""

    def __init__(self, builder: Any) -> None:
        self.ir = builder

    def constant(self, values: float | Sequence[float], lanes: int = LANES) -> Value:
        listed = values if isinstance(values, Sequence) else [values] * lanes
        return ir.VectorType(FLOAT, len(listed))([float(value) for value in listed])

    def offset(self, address: Value, index: Value | int, scale: int = 1) -> Value:
        step = LONG(index * scale) if isinstance(index, int) else self.ir.mul(index, LONG(scale))
        return self.ir.add(address, step)

    def read(self, address: Value, kind: Any = LONG) -> Value:
        return self.ir.load(self.ir.inttoptr(address, kind.as_pointer()), align=4)

    def entry(self, table: Value, index: Value | int) -> Value:
        """Return table[index], where the table holds addresses."""
        return self.read(self.offset(table, index, 8))

    def least(self, a: Value, b: Value) -> Value:
        return self.ir.select(self.ir.icmp_signed("<", a, b), a, b)

    def load(self, address: Value, lanes: int = LANES) -> Value:
        return self.read(address, ir.VectorType(FLOAT, lanes))

    def store(self, address: Value, value: Value) -> None:
        self.ir.store(value, self.ir.inttoptr(address, value.type.as_pointer()), align=4)

    def stream(self, address: Value, value: Value) -> None:
        """Store a vector at an aligned address without first reading its cache line.

        The next lock makes the store visible to other threads.
        """
        store = self.ir.store(value, self.ir.inttoptr(address, value.type.as_pointer()), align=VECTOR_BYTES)
        store.set_metadata("nontemporal", self.ir.module.add_metadata([INT(1)]))

    def add_to(self, address: Value, value: Value) -> None:
        self.store(address, self.ir.fadd(self.load(address), value))

    def prefetch(self, address: Value, *, write: bool) -> None:
        pointer = self.ir.inttoptr(address, ir.IntType(8).as_pointer())
        self.call("llvm.prefetch.p0", ir.VoidType(), pointer, INT(int(write)), INT(3), INT(1))

    def call(self, name: str, result: Any, *arguments: Value) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.ir.call(lowering.declared_function(self.ir.module, name, signature), arguments)

    def shuffle(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        return self.ir.shuffle_vector(first, second, ir.VectorType(INT, len(lanes))(list(lanes)))

    def splat(self, scalar: Value, lanes: int = LANES) -> Value:
        single = self.ir.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, INT(0))
        return self.shuffle(single, single, [0] * lanes)

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        return self.call(f"llvm.fmuladd.v{a.type.count}f32", a.type, a, b, c)

    def add_byte_products(self, sums: Value, small: Value, signed: Value) -> Value:
        """Add to each 32-bit lane of `sums` the four products of that lane's bytes in the other two vectors.

        The bytes of `small` must be from 0 to 127, so that no sum of two products overflows 16 bits.
        """
        lanes = sums.type.count
        if BYTE_PRODUCTS == "vnni":
            return self.call("llvm.x86.avx512.vpdpbusd.512", sums.type, sums, small, signed)
        as_bytes = ir.VectorType(ir.IntType(8), 4 * lanes)
        shorts = ir.VectorType(ir.IntType(16), 2 * lanes)
        small = self.ir.bitcast(small, as_bytes)
        signed = self.ir.bitcast(signed, as_bytes)
        if BYTE_PRODUCTS == "generic":
            wide = ir.VectorType(ir.IntType(16), 4 * lanes)
            products = self.ir.mul(self.ir.zext(small, wide), self.ir.sext(signed, wide))
            for first in range(4):
                picked = self.shuffle(products, products, range(first, 4 * lanes, 4))
                sums = self.ir.add(sums, self.ir.sext(picked, sums.type))
            return sums
        to_pairs, to_fours = (
            ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
            if lanes == 8
            else ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512")
        )
        pairs = self.call(f"llvm.x86.{to_pairs}", shorts, small, signed)
        return self.ir.add(sums, self.call(f"llvm.x86.{to_fours}", sums.type, pairs, shorts([1] * 2 * lanes)))

    def sqrt(self, value: Value) -> Value:
        return self.call(f"llvm.sqrt.v{value.type.count}f32", value.type, value)

    def maximum(self, floor: Value, value: Value) -> Value:
        """Return the larger of `floor` and `value` in each lane. A NaN in `value` comes through."""
        return self.ir.select(self.ir.fcmp_ordered(">", floor, value), floor, value)

    def polynomial(self, coefficients: Sequence[float], x: Value) -> Value:
        result = self.constant(coefficients[-1], x.type.count)
        for coefficient in reversed(coefficients[:-1]):
            result = self.fma(result, x, self.constant(coefficient, x.type.count))
        return result

    def lane_sums(self, vectors: Sequence[Value | None]) -> Value:
        """Return a vector whose lane j is the sum of vectors[j], for up to LANES vectors.

        The sums come from one transpose, not from many reductions. The lane of a None holds some other
        vector's sum.
        """
        level, lanes = [*vectors, *[None] * (LANES - len(vectors))], range(LANES)
        for bit in (1 << power for power in range(LANES.bit_length() - 1)):
            # One pick is a blend and the other a swap; summing neighbours would become the slow vhaddps.
            kept = [lane + LANES * bool(lane & bit) for lane in lanes]
            swapped = [pick ^ bit for pick in kept]
            level = [
                self._add_picks(a or b, b or a, kept, swapped) if a or b else None
                for a, b in zip(level[::2], level[1::2], strict=True)
            ]
        return level[0]

    def _add_picks(self, a: Value, b: Value, left: Sequence[int], right: Sequence[int]) -> Value:
        return self.ir.fadd(self.shuffle(a, b, left), self.shuffle(a, b, right))

    def variable(self, initial: Value) -> Value:
        return lowering.variable(self.ir, initial)

    def accumulators(self, count: int) -> list[Value]:
        """Return `count` zeroed vector variables, which LLVM keeps in registers."""
        return [self.variable(self.constant(0)) for _ in range(count)]

    def accumulate(self, accumulator: Value, a: Value, b: Value) -> None:
        self.ir.store(self.fma(a, b, self.ir.load(accumulator)), accumulator)

    @contextmanager
    def loop(self, stop: Value, step: int = 1) -> Iterator[Value]:
        """Count from 0 while below `stop`. The body runs at least once."""
        before, body = self.ir.block, self.ir.append_basic_block("loop")
        self.ir.branch(body)
        self.ir.position_at_end(body)
        index = self.ir.phi(LONG)
        index.add_incoming(LONG(0), before)
        yield index
        following = self.ir.add(index, LONG(step))
        index.add_incoming(following, self.ir.block)
        after = self.ir.append_basic_block("after")
        branch = self.ir.cbranch(self.ir.icmp_signed("<", following, stop), body, after)
        # These loops are short, so unrolling them only adds branches to mispredict.
        lowering.forbid_unrolling(self.ir.module, branch)
        self.ir.position_at_end(after)

    def cases(self, value: Value, options: Sequence[int]) -> Iterator[int]:
        """Emit the body of the caller's `for` once for each option, and run the one equal to `value`."""
        after = self.ir.append_basic_block("after")
        switch = self.ir.switch(value, after)
        for option in options:
            block = self.ir.append_basic_block("case")
            switch.add_case(LONG(option), block)
            self.ir.position_at_end(block)
            yield option
            self.ir.branch(after)
        self.ir.position_at_end(after)
