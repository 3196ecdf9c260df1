"""R's pROC as a reference. `python -m tests.references.proc` rewrites the stored answers; it needs `r-cran-proc`."""

import json
import subprocess
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).with_name("proc.json")
SCRIPT = """
d <- read.table(file("stdin"))
curve <- function(score) pROC::roc(d$V1, score, levels = c(0, 1), direction = "<")
t <- pROC::roc.test(curve(d$V2), curve(d$V3), method = "delong", paired = TRUE)
cat(sprintf("%.15g", c(t$estimate, t$statistic, t$p.value)))
"""


def synthetic_scores(seed):
    """Labels and two correlated scores, with many ties for odd seeds."""
    random = np.random.RandomState(seed)
    truth = random.rand(40 + 30 * seed) < 0.4
    shared = random.standard_normal(len(truth))
    scores = [shared + gap * truth + 0.7 * random.standard_normal(len(truth)) for gap in (1.2, 0.8)]
    return truth, *(score.round(0 if seed % 2 else 6) for score in scores)


if __name__ == "__main__":
    answers = []
    for seed in range(6):
        table = "".join(f"{int(label)} {a} {b}\n" for label, a, b in zip(*synthetic_scores(seed), strict=True))
        output = subprocess.run(
            ["Rscript", "-e", SCRIPT], input=table, capture_output=True, text=True, check=True
        ).stdout
        answers.append(dict(zip(("first", "second", "z", "p"), map(float, output.split()), strict=True)))
    ANSWERS.write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")
