"""Our saved files and other tools' files, behind `load` and `export`."""
