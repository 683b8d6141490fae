"""A pickle names the module of each class and function, so one that moves stays reachable where it was."""

import sys

from fastemb import _tokens
from fastemb._corpus import corpus, joining, phrases
from fastemb._explicit import trainers
from fastemb._sentences import encoder, pooler
from fastemb._tokens import characters, ngrams, places
from fastemb._train import window_models

_MOVED = {"_models": (encoder, pooler), "_text": (characters, corpus, joining, ngrams, phrases, places)}

sys.modules.update({"fastemb._text": _tokens, "fastemb._train.explicit": trainers})
sys.modules.update({"fastemb._train.sgns": window_models, "fastemb._train.cbow": window_models})
for package, modules in _MOVED.items():
    sys.modules.update({f"fastemb.{package}.{module.__name__.split('.')[-1]}": module for module in modules})
