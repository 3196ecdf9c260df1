"""Every public name has a numpydoc docstring that names its parameters and its result, with an example that runs.

An example starts with `vp`, `np` and `pd` imported, and with the names of its own module. `data` is the manifest of a
synthetic cohort, and `voice` a synthetic vowel at 120 Hz, which is also in the file "voice.wav".
"""

import doctest
import inspect
import re
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import voicepath as vp

PACKAGES = ("audio", "datasets", "preprocessing", "features", "selection", "models", "evaluation", "reporting")
DEEP = ("AudioSetEncoder", "ImageEncoder", "NeuralClassifier", "SpeechEncoder", "SpeechFrames")
NAMES = [
    *(f"voicepath.{name}" for name in vp.__all__ if name not in (*PACKAGES, "deep", "errors")),
    *(
        f"voicepath.{package}.{name}"
        for package in PACKAGES
        for name in getattr(vp, package).__all__
        if name not in vp.__all__
    ),
    *(pytest.param(f"voicepath.deep.{name}", marks=pytest.mark.extra) for name in DEEP),
]


def public(name):
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", docstring, re.DOTALL | re.MULTILINE)
    return found[1] if found else ""


def undocumented_parameters(function, docstring):
    described = section(docstring, "Parameters") + section(docstring, "Attributes")
    named = {
        name.strip("* ")
        for line in re.findall(r"^(\S.*?)(?: :|$)", described, re.MULTILINE)
        for name in line.split(",")
    }
    return set(inspect.signature(function).parameters) - named - {"self"}


def methods_of(kind):
    """Those that voicepath writes. scikit-learn documents its own interface."""
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        is_ours = inspect.isfunction(member) and member.__module__.startswith("voicepath.")
        if is_ours and not name.startswith("_") and name not in ("get_params", "set_params", "set_output"):
            yield name, member


@pytest.mark.parametrize("name", NAMES)
def test_the_docstring_names_every_parameter_and_the_result(name):
    thing = public(name)
    docstring = inspect.cleandoc(thing.__doc__)
    is_made_by_users = name.rpartition(".")[2] not in ("Result", "Attributions")
    assert not is_made_by_users or undocumented_parameters(thing, docstring) == set()
    assert ">>>" in section(docstring, "Examples")
    functions = methods_of(thing) if isinstance(thing, type) else [(name, thing)]
    for method, function in functions:
        text = (inspect.getdoc(getattr(thing, method)) if isinstance(thing, type) else docstring) or ""
        assert text, method
        assert undocumented_parameters(function, text) == set(), method
        gives_nothing = inspect.signature(function).return_annotation is None
        assert gives_nothing or section(text, "Returns") or section(text, "Yields"), method


@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_the_examples_run(name, cohort, voice, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("voice.wav", voice.samples)
    thing = public(name)
    names = vars(sys.modules[thing.__module__]) | {"vp": vp, "np": np, "pd": pd, "data": cohort.copy(), "voice": voice}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(thing, globs=names):
        runner.run(test)
    pyplot.close("all")
    assert (runner.failures, runner.tries > 0) == (0, True)


def test_each_name_in_the_api_page_is_in_the_package_of_its_heading(pytestconfig):
    sections = (pytestconfig.rootpath / "docs" / "api.md").read_text("utf-8").split("\n## ")[1:]
    for package, *lines in (text.splitlines() for text in sections if not text.startswith("voicepath.deep")):
        for full_name in (line.removeprefix("::: ") for line in lines if line):
            assert public(f"{package}.{full_name.rpartition('.')[2]}") is public(full_name)
