"""From recordings to a table: what a feature family is, the analyses that families share, the cache and the loop."""
