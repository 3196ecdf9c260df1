"""Scores of held-out predictions, with their intervals and tests."""
