"""The model file: stable names, probes and migrations."""
