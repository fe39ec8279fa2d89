"""Judging a model: its accuracy, its answers to faulty data, and what maintenance would gain."""
