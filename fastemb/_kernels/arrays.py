"""This module defines the array types of kernels' signatures. Importing it does not import Numba."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Form(NamedTuple):
    dtype: type
    ndim: int
    writable: bool = False


# Inputs are declared read-only, so one compiled version serves both mapped files and plain arrays.
Bytes = Annotated[NDArray[np.uint8], Form(np.uint8, 1)]
Ints = Annotated[NDArray[np.int32], Form(np.int32, 1)]
Longs = Annotated[NDArray[np.int64], Form(np.int64, 1)]
Floats = Annotated[NDArray[np.float32], Form(np.float32, 1)]
Doubles = Annotated[NDArray[np.float64], Form(np.float64, 1)]
ByteRows = Annotated[NDArray[np.uint8], Form(np.uint8, 2)]
IntRows = Annotated[NDArray[np.int32], Form(np.int32, 2)]
LongRows = Annotated[NDArray[np.int64], Form(np.int64, 2)]
FloatRows = Annotated[NDArray[np.float32], Form(np.float32, 2)]
OutBytes = Annotated[NDArray[np.uint8], Form(np.uint8, 1, writable=True)]
OutInts = Annotated[NDArray[np.int32], Form(np.int32, 1, writable=True)]
OutLongs = Annotated[NDArray[np.int64], Form(np.int64, 1, writable=True)]
OutFloats = Annotated[NDArray[np.float32], Form(np.float32, 1, writable=True)]
OutDoubles = Annotated[NDArray[np.float64], Form(np.float64, 1, writable=True)]
OutByteRows = Annotated[NDArray[np.uint8], Form(np.uint8, 2, writable=True)]
OutIntRows = Annotated[NDArray[np.int32], Form(np.int32, 2, writable=True)]
OutLongRows = Annotated[NDArray[np.int64], Form(np.int64, 2, writable=True)]
OutFloatRows = Annotated[NDArray[np.float32], Form(np.float32, 2, writable=True)]


Counts = tuple[Longs, Ints, Doubles]  # the offsets, columns and values of sparse rows
