"""This package converts vectors to and from gensim, and trains gensim's own models on our kernels."""

from fastemb._base.errors import needs_extra

with needs_extra("gensim"):
    import gensim.models as _models  # noqa: F401

from fastemb.integrations.gensim._convert import from_gensim, to_gensim
from fastemb.integrations.gensim._patch import patch, unpatch

__all__ = ["from_gensim", "patch", "to_gensim", "unpatch"]
