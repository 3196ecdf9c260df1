description: "After Costantini et al.: ComParE and CPPS; CFS, then information gain; linear SVM, naive Bayes and MLP."
features: [compare, cpp]
selector: [cfs, information_gain]
classifier: [linear_svm, nb, mlp]
