description: Classical features in three kernel experts, trained for other rooms too. No openSMILE.
# Data augmentation: training recordings are copied into a simulated clinic.
augment:
  copies: 1
  share: 0.5 # in a large study, the other half adds nothing
  weight: 0.4 # at 1, the copies cost more on clean audio and gain little in other rooms
  steps: [pauses, room, coloured_noise, microphone, codec: {share: 0.3}]
# Trimming at 30 dB takes off a room's tail as well as its noise.
preprocess: [trim_silence: {range_db: 30}, normalize: {method: rms}]
features:
  - supervector: {n_components: 32}
  - frames: {kind: roughness, sample_rate: null}
  - frames: {kind: harmonics, sample_rate: null}
  - cepstral: {n_coefficients: 20, sample_rate: null}
  - modulation: {sample_rate: null}
  - flux: {sample_rate: null}
  - periodicity: {frame_step: 0.02}
classifier:
  kernel_mean:
    experts:
      # Voice quality in GMM supervectors, which suits a sentence.
      sounds:
        kernels: [supervector_mfcc, supervector_roughness, supervector_roughness, supervector_harmonics]
        ridge: 0.25
      # How the spectrum fluctuates, and how periodic it is, which suit a vowel.
      timbre:
        kernels: [modulation, modulation, flux, cepstral, periodicity]
        ridge: 0.6
      # A heavily smoothed model of steadiness, which suits few speakers and mild disorders.
      steadiness:
        kernels: [flux, periodicity]
        ridge: 2
ratings:
  join: true # listeners rate a whole passage, and one sentence has too few of each sound
  features:
    - supervector: {n_components: 32}
    - frames: {kind: roughness, sample_rate: null}
    - frames: {kind: voicing, sample_rate: null}
    - modulation: {sample_rate: null}
    - acoustic
    - cpp
    - noise
    - periodicity
  classifier:
    kernel_mean:
      experts:
        # A mean of several listeners has little noise, so it bears a far smaller ridge than a diagnosis does.
        sounds:
          kernels: {supervector_mfcc: 1, supervector_roughness: 2, supervector_voicing: 2, cpp: 1}
          ridge: 0.02
        vowel:
          kernels: [&perturbation "noise|cpp|acoustic_(?:f0|jitter|shimmer|hnr)", *perturbation, periodicity, modulation]
          ridge: 0.2
        # For a score that the voice says little of, such as a questionnaire's.
        smooth:
          kernels: [*perturbation, periodicity, modulation, supervector_voicing]
          ridge: 3
