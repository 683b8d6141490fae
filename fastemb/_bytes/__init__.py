"""From a path to UTF-8: compression, archives, encodings and line ends."""
