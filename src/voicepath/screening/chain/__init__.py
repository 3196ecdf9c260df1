"""The recording chain: the background, the room and any lossy codec. No model sees these measures."""
