"""Each large array of a search for duplicates may take this share of the memory, and goes to disk beyond it.

They add up to a little under 1, and not all of them are held at the same time.
"""

FORMS = 0.15
OFFSETS = 0.05
HASHES = 0.05
PASSAGES = 0.12
CODES = 0.33
OUTLINES = 0.08
ENTRIES = 0.1  # of the bands that are sorted at once, of which one is always held
CROWDS = 0.03
TEXTS_TO_WRITE = 0.04  # once for the report, and once for the records of a generator
