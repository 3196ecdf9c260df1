description: Classical features in three kernel experts, weighted inside each training fold. No openSMILE.
preprocess: [trim_silence, normalize: {method: rms}]
features:
  - supervector
  - frames: {kind: roughness, sample_rate: null}
  - frames: {kind: voicing, sample_rate: null}
  - cepstral: {n_coefficients: 20, sample_rate: null}
  - spectral: {sample_rate: null}
  - modulation: {sample_rate: null}
  - flux: {sample_rate: null}
  - acoustic
  - cpp
  - noise
  - glottal
  - periodicity
classifier:
  kernel_mean:
    experts:
      # Voice quality sound by sound, which suits a sentence.
      sounds:
        kernels: [supervector_mfcc, supervector_roughness, supervector_roughness, supervector_voicing]
        ridge: 0.2
      # The spectrum and its fluctuation, which suit a vowel.
      timbre:
        kernels: [modulation, flux, spectral, cepstral]
        ridge: 0.3
      # A heavily smoothed model of steadiness, which suits few speakers and mild disorders.
      steadiness:
        kernels: [flux, glottal, periodicity, "noise|cpp|acoustic_(?:f0|jitter|shimmer|hnr)"]
        ridge: 2
