"""Praat and librosa, called as a researcher's own script calls them."""

import librosa
import parselmouth
from parselmouth import praat

JITTERS = {
    "local_pct": ("local", 100),
    "absolute_us": ("local, absolute", 1e6),
    "rap_pct": ("rap", 100),
    "ppq5_pct": ("ppq5", 100),
    "ddp_pct": ("ddp", 100),
}
SHIMMERS = {"local_db": ("local_dB", 1)} | {
    f"{kind}_pct": (kind, 100) for kind in ("local", "apq3", "apq5", "apq11", "dda")
}
CPPS_SETTINGS = {
    "maryn": (False, 0.01, 0.001, 60, 330, 0.05, "Parabolic", 0.001, 0, "Straight", "Robust"),
    "praat": (True, 0.02, 0.0005, 60, 330, 0.05, "Parabolic", 0.001, 0.05, "Exponential decay", "Robust slow"),
    "hillenbrand": (False, 0.02, 0.001, 60, 300, 0.05, "Parabolic", 0.001, 0.0512, "Straight", "Least squares"),
    "unsmoothed": (False, 0.001, 0.00005, 60, 330, 0.05, "Parabolic", 0.001, 0, "Straight", "Robust"),
}


def sound(samples, rate):
    return parselmouth.Sound(samples, rate)


def perturbation(sound):
    pitch = sound.to_pitch(pitch_floor=75, pitch_ceiling=600)
    pulses = praat.call([sound, pitch], "To PointProcess (cc)")
    values = {
        "acoustic_f0_mean_hz": praat.call(pitch, "Get mean", 0, 0, "Hertz"),
        "acoustic_f0_sd_hz": praat.call(pitch, "Get standard deviation", 0, 0, "Hertz"),
    }
    for name, (kind, factor) in JITTERS.items():
        values[f"acoustic_jitter_{name}"] = factor * praat.call(pulses, f"Get jitter ({kind})", 0, 0, 1e-4, 0.02, 1.3)
    for name, (kind, factor) in SHIMMERS.items():
        shimmer = praat.call([sound, pulses], f"Get shimmer ({kind})", 0, 0, 1e-4, 0.02, 1.3, 1.6)
        values[f"acoustic_shimmer_{name}"] = factor * shimmer
    return values


def formants(sound):
    track = sound.to_formant_burg()
    values = {}
    for n in range(1, 5):
        values[f"acoustic_f{n}_mean_hz"] = praat.call(track, "Get mean", n, 0, 0, "hertz")
        values[f"acoustic_f{n}_sd_hz"] = praat.call(track, "Get standard deviation", n, 0, 0, "hertz")
        values[f"acoustic_f{n}_bandwidth_hz"] = praat.call(track, "Get quantile of bandwidth", n, 0, 0, "hertz", 0.5)
    return values


def hnr(sound):
    track = praat.call(sound, "To Harmonicity (cc)", 0.01, 75, 0.1, 1.0)
    return {
        "acoustic_hnr_db": praat.call(track, "Get mean", 0, 0),
        "acoustic_hnr_sd_db": praat.call(track, "Get standard deviation", 0, 0),
    }


def cpps(sound, preset="maryn"):
    cepstrogram = praat.call(sound, "To PowerCepstrogram", 60, 0.002, 5000, 50)
    return {"cpp_cpps_db": praat.call(cepstrogram, "Get CPPS", *CPPS_SETTINGS[preset])}


def gne(sound):
    return praat.call(sound, "To Harmonicity (gne)", 500, 4500, 1000, 80).values.max()


def mfcc(samples, rate):
    """MFCC with first and second deltas, in shape (3, 13, frames)."""
    resampled = librosa.resample(samples, orig_sr=rate, target_sr=16000, fix=False)
    coefficients = librosa.feature.mfcc(
        y=resampled, sr=16000, n_mfcc=13, n_fft=400, hop_length=160, n_mels=40, center=False
    )
    return coefficients, librosa.feature.delta(coefficients), librosa.feature.delta(coefficients, order=2)


def cepstral(samples, rate):
    return {
        f"cepstral_mfcc{n}{order}_{name}": statistic
        for order, series in zip(("", "_delta", "_delta2"), mfcc(samples, rate), strict=True)
        for name, statistics in (("mean", series.mean(axis=1)), ("sd", series.std(axis=1)))
        for n, statistic in enumerate(statistics)
    }
