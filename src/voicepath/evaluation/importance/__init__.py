"""Which features matter to the models of a study."""
