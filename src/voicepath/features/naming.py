"""The short names that clinicians use for features, such as "CPPS (dB)". The feature dictionary lists them."""

import re

from voicepath.extraction.family import Feature
from voicepath.features.modulation import N_BANDS

VISIT_MEASURES = {
    "avqi": "AVQI",
    "avqi_v2": "AVQI 02.03",
    "abi": "ABI",
    "f0_range_st": "F0 range (semitones)",
    "phonation_s": "Longest phonation (s)",
}
"""The measures of a visit that are of no family."""

_UNIT_SUFFIX = re.compile(r"_(db_per_khz|per_s|hz|db|pct|us|st|s|count)$")
_STATISTIC = re.compile(r"_(mean|median|sd|min|max|p\d\d)$")
_STATISTICS = {"mean": "", "median": " median", "sd": " SD", "min": " minimum", "max": " maximum"}
# For each family, a name less its statistic and its unit, and the words for it. A name that is not here is its words.
_NAMES = {
    "acoustic": {
        r"f(\d)": r"F\1",
        r"f(\d)_voiced": r"Voiced F\1",
        r"f(\d)_bandwidth": r"F\1 bandwidth",
        r"(jitter|shimmer)_(local|absolute)": r"\1, \2",
        "hnr": "HNR",
        "unvoiced": "Unvoiced frames",
    },
    "cepstral": {r"mfcc(\d+)": r"MFCC \1", r"mfcc(\d+)_delta": r"ΔMFCC \1", r"mfcc(\d+)_delta2": r"ΔΔMFCC \1"},
    "cpp": {r"(cpps?)_voiced": r"\1, voiced frames"},
    "glottal": {"h1h2": "Glottal H1-H2", "clq": "ClQ"},
    "spectral": {
        r"(centroid|spread|skewness|rolloff|flatness|slope|flux)": r"Spectral \1",
        "hammarberg": "Hammarberg index",
        "low_high_ratio": "L/H ratio",
        r"band_(\d+)_(\d+)": r"Energy in \1-\2 Hz",
    },
    "vmd": {r"mode(\d+)_(\w+)": r"VMD mode \1 \2"},
    "modulation": {r"band(\d+)_(\d+)_(\d+)": r"Modulation of band \1 at \2-\3 Hz"},
    "periodicity": {r"hnr_(\d+)_(\d+)": r"HNR in \1-\2 Hz", r"h(\d+)": r"H\1 level"},
    "flux": {
        r"band(\d+)_change": r"Change of the level in mel band \1",
        r"band(\d+)_bend": r"Second difference of the level in mel band \1",
    },
    "quality": {"clipped": "Clipping"},
    "noise": {},
    "stability": {
        "spread": "F0 SD",
        "range": "F0 range",
        "ppe": "PPE",
        "modulation_9_14": "Flutter of F0 at 9-14 Hz",
        r"modulation_(\d+)_(\d+)": r"F0 modulation at \1-\2 Hz",
    },
    "timing": {},
    "complexity": {},
}
_CAPITALS = re.compile(
    r"\b(cpps?|rap|ppq5|ddp|apq\d+|dda|naq|qoq|oq|sq|hrf|psp|mdq|gne|nne|f0|dfa|rpde|snr|(?<=chroma )[a-g])\b"
)
_SETS = {"compare": "ComParE", "egemaps": "eGeMAPS"}
_TRACKS = {
    r"mfcc(\d+)": r"MFCC \1",
    r"(filterbank|spectrum)(\d+)": r"Level \2 of the \1",
    r"hnr_(\d+)_(\d+)_db": r"HNR in \1-\2 Hz",
    r"h(\d)_db": r"H\1 level",
    "cpps_db": "CPPS",
    "f0_hz": "F0",
    "log2_f0": "Log F0",
    "voiced": "Voicing",
    "relative_pitch": "Relative pitch",
    "pitch_slope": "Pitch slope",
    "log_pitch_bend": "Second difference of pitch",
}
_TRACK = re.compile(r"frames_(.+?)(_delta2?)?")
_DELTAS = {None: "", "_delta": "Δ", "_delta2": "ΔΔ"}
_ROUGHNESS_SPEEDS = ("over 70 Hz", "25-70 Hz", "8-25 Hz")


def clinical_name(family: str, feature: Feature) -> str:
    """A feature in a clinician's words, with its unit. One of a family that has no such words keeps its column name."""
    if family in _SETS:
        return f"{_SETS[family]} {feature.meaning.removeprefix('value of ')}"
    if family not in _NAMES:
        return f"{family}_{feature.name}"
    stem = _UNIT_SUFFIX.sub("", feature.name)
    words = _words(family, _STATISTIC.sub("", stem))
    if statistic := _STATISTIC.search(stem):
        words += _STATISTICS.get(statistic[1], f", {statistic[1][1:]}th percentile")
    return f"{words} ({feature.unit})" if feature.unit else words


def track_label(name: object) -> str | None:
    """A track of pooled frames in a clinician's words, such as "MFCC 3 (frames)". None for any other name."""
    found = _TRACK.fullmatch(str(name))
    if found is None:
        return None
    track, delta = found.groups()
    matches = (match.expand(words) for pattern, words in _TRACKS.items() if (match := re.fullmatch(pattern, track)))
    words = next(matches, None)
    if roughness := re.fullmatch(r"roughness([12]?\d|3[0-5])", track):
        speed, band = divmod(int(roughness[1]), N_BANDS)
        words = f"Band {band + 1} roughness {_ROUGHNESS_SPEEDS[speed]}"
    return words and f"{_DELTAS[delta]}{words} (frames)"


def family_label(family: str) -> str:
    """A family's name as it is printed. A user's own stays as it is."""
    known = {name: name.capitalize() for name in (*_NAMES, "frames", "speech")} | _SETS
    return (known | {"cpp": "CPP", "vmd": "VMD"}).get(family, family)


def _words(family: str, stem: str) -> str:
    matches = (found.expand(words) for name, words in _NAMES[family].items() if (found := re.fullmatch(name, stem)))
    words = next(matches, stem.replace("_", " "))
    words = _CAPITALS.sub(lambda found: found[0].upper(), words)
    return words[0].upper() + words[1:]
