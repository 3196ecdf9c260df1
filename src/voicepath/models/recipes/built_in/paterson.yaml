description: "After Paterson et al.: denoising; acoustic, MFCC and glottal features; four classifiers."
preprocess:
  - band_pass: {low: 50, high: 3900}
  - wiener
  - wavelet_denoise
  - trim_silence
  - normalize
features: [acoustic, cepstral, glottal]
classifier: [svm, tree, rf, logistic]
