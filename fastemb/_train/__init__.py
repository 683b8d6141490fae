"""Trainers by gradient steps. They share one run, and differ in their rows and their source of pairs."""
