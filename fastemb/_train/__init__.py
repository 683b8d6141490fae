"""This package trains by gradient steps. Its methods share one run, and differ in their rows and pairs."""
