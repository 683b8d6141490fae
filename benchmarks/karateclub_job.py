"""Three of karateclub's models, with their defaults. This runs in an environment of its own."""

import json
import sys
import time
import warnings

import karateclub
import networkx as nx
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

import fastemb

if __name__ == "__main__":
    warnings.simplefilter("error", fastemb.FastembWarning)  # a fallback
    if "--patched" in sys.argv:
        fastemb.integrations.gensim.patch()
    communities = nx.planted_partition_graph(8, 125, 0.06, 0.006, seed=0), np.arange(1000) // 125
    kinds = np.arange(1000) % 2
    graphs = (
        [nx.connected_watts_strogatz_graph(60, 4, 0.1 + 0.1 * k, seed=i) for i, k in enumerate(kinds)],
        kinds,
    )
    found = {}
    for name, (data, labels) in {
        "DeepWalk": communities,
        "Role2Vec": communities,
        "Graph2Vec": graphs,
    }.items():
        start, model = time.monotonic(), getattr(karateclub, name)()
        model.fit(data)
        seconds, features = time.monotonic() - start, scale(model.get_embedding())
        found[name] = seconds, cross_val_score(LogisticRegression(max_iter=1000), features, labels).mean()
    print(json.dumps(found))
