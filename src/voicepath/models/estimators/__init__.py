"""Classifiers and poolers of feature tables."""
