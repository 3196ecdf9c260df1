description: "The baseline: ComParE at 16 kHz, standardised, and a class-weighted RBF SVM."
features: [compare]
classifier: svm
