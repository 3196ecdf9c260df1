description: "After Kumari et al.: three tree ensembles, and a frozen ViT on VMD mel spectrograms. Needs the deep extra."
features: [acoustic, cepstral]
members:
  - classifier: xgboost
  - classifier: gradient_boosting
  - classifier: extra_trees
  - classifier: logistic
    features: [image: {model: google/vit-base-patch16-224, image: vmd}]
weights: cv
