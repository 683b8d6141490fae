"""Errors, option checks, threads, progress and files: what every other package builds on."""
