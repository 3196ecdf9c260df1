"""Estimators around a pipeline, for what needs speakers, or adds or merges rows."""
