"""`python -m benchmarks.stale` fails if a published result was measured on code that has since changed."""

import sys

from benchmarks.catalogue import stale_sections
from benchmarks.harness import ROOT

if __name__ == "__main__":
    stale = stale_sections(ROOT / "bench_results")
    if stale:
        sys.exit(f"These sections must be run again: {' '.join(stale)}")
    print("Every published result is current.")
