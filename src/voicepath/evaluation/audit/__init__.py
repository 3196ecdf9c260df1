"""What else, besides the voice, could explain a score."""
