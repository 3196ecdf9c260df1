"""Signal processing as plain functions on arrays. The families in `voicepath.features` are thin layers over these."""
