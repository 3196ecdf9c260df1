"""The script that a default study replaces: ComParE at 16 kHz, a scaler and an SVM, five folds three times.

Usage: python -m benchmarks.usual_study MANIFEST. It does not use voicepath.
"""

import sys
from pathlib import Path

import numpy as np
import opensmile
import pandas as pd
import soundfile
import soxr
from sklearn.model_selection import StratifiedGroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

RATE_HZ = 16000

if __name__ == "__main__":
    manifest = pd.read_csv(sys.argv[1])
    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
    rows = []
    for path in manifest["path"]:
        samples, rate = soundfile.read(Path(sys.argv[1]).parent / path, dtype="float32")
        rows.append(smile(soxr.resample(samples, rate, RATE_HZ), RATE_HZ).ravel())

    X, y = np.array(rows), manifest["label"] != "healthy"
    splitters = [StratifiedGroupKFold(5, shuffle=True, random_state=repeat) for repeat in range(3)]
    splits = [split for splitter in splitters for split in splitter.split(X, y, manifest["speaker"])]
    model = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    scores = cross_validate(model, X, y, cv=splits, scoring=["balanced_accuracy", "roc_auc"])
    print(f"UAR {scores['test_balanced_accuracy'].mean():.3f}, AUC {scores['test_roc_auc'].mean():.3f}")
