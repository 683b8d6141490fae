"""This package counts and trains SGNS and CBOW on a Dask cluster.

It needs the extra `dask`, and every worker must have fastemb.
"""

import sys

from fastemb._base.errors import needs_extra

with needs_extra("dask"):
    import distributed as _dask  # noqa: F401

from fastemb.distributed import _training
from fastemb.distributed._counting import count
from fastemb.distributed._training import train_cbow, train_sgns

__all__ = ["count", "train_cbow", "train_sgns"]
sys.modules.update({f"{__name__}._sgns": _training, f"{__name__}._cbow": _training})  # as older pickles say
