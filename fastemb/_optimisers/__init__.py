"""This package runs gradient descent on many threads. It takes any source of plans, and knows no model."""
