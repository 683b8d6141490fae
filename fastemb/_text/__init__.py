"""From files and strings to a Corpus of integer ids."""
