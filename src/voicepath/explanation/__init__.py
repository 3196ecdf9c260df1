"""Additive attributions: how much each feature adds to each output of any fitted model."""
