"""Keys for the kernels' counter-based random numbers."""

import hashlib


def random_key(*parts: int | str) -> int:
    """Unrelated 64-bit keys from a seed and a purpose, such as (seed, "noise", epoch, batch)."""
    return int.from_bytes(
        hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), "little", signed=True
    )
