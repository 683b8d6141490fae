"""This script runs PecanPy from an edge list to vectors, and prints the seconds.

It runs in an environment of its own.
"""

import json
import sys
import time

import numpy as np
from pecanpy import pecanpy

if __name__ == "__main__":
    edges, out, mode, threads, options = sys.argv[1:]
    given, start = json.loads(options), time.monotonic()
    graph = getattr(pecanpy, mode)(p=given["p"], q=given["q"], workers=int(threads))
    graph.read_edg(edges, weighted=False, directed=False)
    steps = given["length"] - 1
    rows = graph.embed(given["dim"], given["walks"], steps, given["window"], epochs=1)
    print(time.monotonic() - start)
    np.savetxt(out, np.column_stack([graph.nodes, rows.astype(str)]), "%s")
