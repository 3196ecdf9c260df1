"""Whether a recording is a voice, or else noise, hum, a tone or music."""
