"""One reader for each kind of audio file. Each gives a `Source`."""
