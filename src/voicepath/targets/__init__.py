"""What is predicted: classes or ratings. All that differs between the two is here, so other code is written once."""
