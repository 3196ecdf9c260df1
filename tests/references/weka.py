"""Weka as a reference. `python -m tests.references.weka` rewrites the stored answers; it needs Debian's `weka`."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

JAR = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
ANSWERS = Path(__file__).with_name("weka.json")
SEARCHES = {"greedy": "GreedyStepwise", "best_first": "BestFirst"}
# Weka's own command line rounds gains to three digits.
GAINS_PROGRAM = """
public class Gains {
    public static void main(String[] args) throws Exception {
        var table = new weka.core.Instances(new java.io.BufferedReader(new java.io.FileReader(args[0])));
        table.setClassIndex(table.numAttributes() - 1);
        var gain = new weka.attributeSelection.InfoGainAttributeEval();
        gain.buildEvaluator(table);
        for (int i = 0; i < table.classIndex(); i++) System.out.println(gain.evaluateAttribute(i));
    }
}
"""


def synthetic_table(seed):
    """A small table with correlated features, and by turns ties, missing values and up to four classes."""
    random = np.random.RandomState(seed)
    y = random.randint(2 + seed % 3, size=150)
    causes = random.standard_normal((150, 6)) + random.standard_normal((4, 6))[y]
    X = causes @ (random.standard_normal((6, 40)) * (random.rand(6, 40) < 0.3)) + 0.7 * random.standard_normal(
        (150, 40)
    )
    X = X.round(1 if seed % 2 else 6)
    if seed >= 4:
        X[random.rand(*X.shape) < 0.12] = np.nan
    return X, y


def write_arff(X, y, path):
    classes = np.unique(y, return_inverse=True)[1]
    header = ["@relation table", *(f"@attribute f{k} numeric" for k in range(X.shape[1]))]
    header += [f"@attribute class {{{','.join(map(str, np.unique(classes)))}}}", "@data"]
    rows = [
        ",".join(map(repr, [*row, label])).replace("nan", "?")
        for row, label in zip(X.tolist(), classes.tolist(), strict=True)
    ]
    path.write_text("\n".join(header + rows))


def java(*arguments):
    return subprocess.run(["java", "-cp", JAR, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def gains(arff):
    program = arff.with_name("Gains.java")
    program.write_text(GAINS_PROGRAM)
    return [float(line) for line in java(program, arff).split()]


def subset(arff, search):
    package = "weka.attributeSelection"
    output = java(f"{package}.CfsSubsetEval", "-s", f"{package}.{SEARCHES[search]}", "-i", arff)
    return sorted(int(number) - 1 for number in re.search(r"Selected attributes: ([\d,]+)", output)[1].split(","))


if __name__ == "__main__":
    answers = []
    with tempfile.TemporaryDirectory() as folder:
        arff = Path(folder, "table.arff")
        for seed in range(8):
            write_arff(*synthetic_table(seed), arff)
            answers.append({"gains": gains(arff), **{search: subset(arff, search) for search in SEARCHES}})
    ANSWERS.write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")
