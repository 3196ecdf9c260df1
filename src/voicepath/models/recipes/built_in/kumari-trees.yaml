description: "After Kumari et al., without the image model: F0, jitter, shimmer and MFCC into three tree ensembles."
features: [acoustic, cepstral]
classifier: [xgboost, gradient_boosting, extra_trees]
weights: cv
