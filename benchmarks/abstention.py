"""When models abstain, and when they should not. Usage: python -m benchmarks.abstention [FOLDER]

The folder has a subfolder for each kind of recorded music.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import voicepath as vp
from benchmarks.results import is_set_aside
from tests.references import sounds
from tests.references.clips import heard, pvqd_timing
from tests.references.corpora import ROOT, corpus
from voicepath.audio.inputs import as_recordings
from voicepath.extraction.resources import using
from voicepath.preprocessing import AddPauses, ColouredNoise, Room
from voicepath.screening.distribution import OutOfDistributionCheck


def listed(recordings):
    return pd.DataFrame({"path": list(recordings)})


def changed(rows, condition):
    return listed(heard(recording, condition, 20_000 + seed) for seed, recording in enumerate(as_recordings(rows)))


def learn(rows, n_speakers):
    """What any model learns from that many of the speakers who were not set aside, and the rest of the corpus."""
    training = rows[~rows["speaker"].map(is_set_aside)].drop_duplicates("speaker").sample(n_speakers, random_state=0)
    copies = vp.make_model().estimator.make_copies(vp.preprocessing.Resample(16000).transform(training))
    return OutOfDistributionCheck().fit(training, training["speaker"].to_numpy(), copies), training["speaker"]


def not_voices():
    kinds = {"noise": sounds.noise, "hum": sounds.hum, "tones": sounds.tone, "synthetic music": sounds.music}
    found = {name: listed(vp.Recording(make(50_000 + n), 16000) for n in range(200)) for name, make in kinds.items()}
    for folder in sorted(Path(sys.argv[1]).iterdir()) if len(sys.argv) > 1 else ():
        pieces = [vp.Recording(file) for file in sorted(folder.iterdir())]
        found[folder.name] = listed(
            piece.span(at, at + 3) for piece in pieces for at in (2, 8, 14) if piece.duration > at + 3
        )
    return found


def show(title, rows, own, foreign):
    phones, whispers = changed(rows, "phone"), changed(rows[::4], "whisper")
    for n_speakers in (100, 30, 5):
        check, trained_on = learn(rows, n_speakers)
        unseen = ~rows["speaker"].isin(trained_on).to_numpy()
        tests = {"unseen": rows[unseen], "set aside": rows[rows["speaker"].map(is_set_aside)]}
        tests |= {"on a phone": phones[unseen], "whispered": whispers[unseen[::4]], **own, **foreign}
        counts = [f"{name} {np.sum(check.reasons(X) != '')}/{len(X)}" for name, X in tests.items()]
        print(f"{title}, {n_speakers} speakers, declined: {'; '.join(counts)}", flush=True)

    check, trained_on = learn(rows, 100)
    few = rows[~rows["speaker"].isin(trained_on)].sample(100, random_state=0)
    paused = AddPauses(0.5).transform(few)
    worse = {"as recorded": few, "on a phone": phones.iloc[few.index]}
    worse |= {"noise 15 dB down": ColouredNoise(15, exponent=1).transform(paused)}
    worse |= {"a room of 1.2 s": Room(1.2, direct_db=0).transform(paused)}
    for name, X in worse.items():
        cautions = pd.Series(check.cautions(X))
        noisy, reverberant = (cautions.str.contains(word).sum() for word in ("nois", "reverberant"))
        declined = np.sum(check.reasons(X) != "")
        print(f"  {name}: of 100, {noisy} noisier, {reverberant} more reverberant, {declined} declined")


def pieces():
    """How often a model of /a/ refuses a piece of a VOICED vowel, of each length and from every half second."""
    check, rows = learn(corpus("a_n"), 100)[0], corpus("voiced")
    for length in (1, 1.2, 1.5, 2, 3):
        cut = pd.concat([rows.assign(start=start, end=start + length) for start in np.arange(0, 4.7 - length, 0.5)])
        print(f"Pieces of {length} s: {np.sum(check.reasons(cut) != '')} of {len(cut)} refused", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", vp.errors.VoicepathWarning)
    timing, spans = pvqd_timing(), vp.read_manifest(ROOT / "pvqd" / "spans.csv")
    sentences = timing[timing["task"] == "speech"]
    speech = {"PVQD sentences": sentences, "PVQD passages": spans[spans["task"] == "speech"]}
    vowels = {"PVQD /a/": spans[spans["task"] == "vowel"], "VOICED": corpus("voiced")}
    others = not_voices()
    with using():
        pieces()
        show("SVD /a/", corpus("a_n"), vowels, {"SVD phrase": corpus("phrase"), **speech, **others})
        show("SVD phrase", corpus("phrase"), {}, {"SVD /a/": corpus("a_n"), **vowels, **speech, **others})
        blue = sentences[sentences["item"] == "blue"].reset_index(drop=True)
        show("One PVQD sentence", blue, {}, {"the other five": sentences[sentences["item"] != "blue"]})
