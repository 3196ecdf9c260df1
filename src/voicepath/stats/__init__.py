"""Statistics on measures, with no model: groups, cut-offs, correlations and change."""
