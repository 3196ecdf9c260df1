"""Whether the commands agree on all of PVQD's visits. Usage: python -m benchmarks.visits FOLDER

`voicepath measure` runs on the whole files and on their `segment` spans, each with a cache of its own. `inspect`
measures the visits once more.
"""

import html
import re
import sys
from pathlib import Path

import pandas as pd

from benchmarks.study import VOICEPATH, run
from tests.references.corpora import ROOT

ON_THE_PAGE = {  # the label of each leading measure, with its column and its decimals
    "AVQI": ("avqi", 2),
    "ABI": ("abi", 2),
    "CPPS (dB), /a/": ("a_cpp_cpps_db", 2),
    "CPPS (dB), speech": ("speech_cpp_cpps_db", 2),
    "F0 (Hz), /a/": ("a_acoustic_f0_mean_hz", 1),
    "F0 (Hz), speech": ("speech_acoustic_f0_mean_hz", 1),
    "F0 range (semitones), speech": ("speech_f0_range_st", 1),
}


def leading_values(sheet):
    lead = re.search(r'<table class="lead">(.*?)</table>', sheet, re.DOTALL)[1]
    return dict(re.findall(r"<tr><td>(.*?)</td><td[^>]*>(.*?)</td>", html.unescape(lead)))


def main(folder):
    audio = ROOT / "pvqd" / "Audio Files"
    whole, spans, segments = folder / "whole" / "visits.csv", folder / "spans" / "visits.csv", folder / "segments.csv"
    run(*VOICEPATH, "measure", audio, "-o", whole)
    run(*VOICEPATH, "segment", audio, "-o", segments)
    run(*VOICEPATH, "measure", segments, "-o", spans)
    table = pd.read_csv(whole)
    print(f"{table.shape[0]} visits, {table.shape[1]} columns. The same table: {table.equals(pd.read_csv(spans))}")

    run(*VOICEPATH, "inspect", audio, "-o", folder / "voice.html")
    sheets = (folder / "voice.html").read_text("utf-8").split('<section class="sheet')[1:]
    agree = []
    for sheet, (_, visit) in zip(sheets, table.iterrows(), strict=True):
        shown = leading_values(sheet)
        for label, (column, decimals) in ON_THE_PAGE.items():
            if pd.notna(visit[column]):
                agree.append(shown.get(label) == f"{visit[column]:z.{decimals}f}")
    print(f"The pages show {sum(agree)} of the table's {len(agree)} leading values.")
    for name, text in {
        "glides": "left out a pitch glide",
        "examiner": "examiner",
        "subharmonics": "subharmonic",
    }.items():
        print(f"Visits with a note on {name}: {table['problem'].str.contains(text, na=False).sum()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
