"""`load` and `export` read and write our saved files and those of other tools."""
