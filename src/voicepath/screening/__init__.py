"""What a recording is: a voice or not, which tasks and words, whose takes, and which codec and room."""
