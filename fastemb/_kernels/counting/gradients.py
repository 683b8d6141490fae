"""These kernels take the dense steps of conjugate gradients.

Each column is a problem of its own, with its own step sizes.
"""

from fastemb._kernels.arrays import FloatRows, Floats, OutFloatRows, OutFloats
from fastemb._kernels.jit import kernel


@kernel
def add_squares(rows: FloatRows, squares: OutFloats) -> None:
    """Add the sum of each column's squares to `squares`."""
    for i in range(len(rows)):
        for j in range(len(squares)):
            squares[j] += rows[i, j] * rows[i, j]


@kernel
def advance(
    product: FloatRows,
    penalties: Floats,
    direction: FloatRows,
    steps: Floats,
    solution: OutFloatRows,
    residual: OutFloatRows,
    squares: OutFloats,
) -> None:
    """Move the solution along the direction, and update the residual.

    The direction's `product` lacks the penalties. The squares of the new residual are added to `squares`.
    """
    for i in range(len(product)):
        penalty = penalties[i]
        for j in range(len(steps)):
            move = steps[j] * direction[i, j]
            solution[i, j] += move
            left = residual[i, j] - (steps[j] * product[i, j] + penalty * move)
            residual[i, j] = left
            squares[j] += left * left


@kernel
def turn(
    residual: FloatRows, penalties: Floats, kept: Floats, direction: OutFloatRows, squares: OutFloats
) -> None:
    """Set direction = residual + kept × direction, and add its squares times the penalties to `squares`."""
    for i in range(len(residual)):
        penalty = penalties[i]
        for j in range(len(kept)):
            turned = residual[i, j] + kept[j] * direction[i, j]
            direction[i, j] = turned
            squares[j] += penalty * turned * turned
