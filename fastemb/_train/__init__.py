"""Trainers. SGNS and the weighted method share one optimiser and differ in their source of pairs."""
