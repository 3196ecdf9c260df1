description: "After Ribas et al.: frozen wav2vec2 frames into a CNN with self-attention. Needs the deep extra."
features: [speech_frames: {model: facebook/wav2vec2-base-960h, layer: 2}]
classifier: cnn_attention
