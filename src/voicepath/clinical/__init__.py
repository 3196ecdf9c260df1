"""What a clinic asks of its recordings without training a model: spans, group statistics and change."""
