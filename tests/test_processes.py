"""What voicepath needs of the machine, and what it leaves running."""

import os
import subprocess
import sys

import psutil
import pytest

BUSY = """
import sys, voicepath as vp
from tests.features.stuck import Stuck
from voicepath import workers
workers.WORTH_WORKERS_S = 0
voices = [vp.datasets.synthesize(f0=f0).recording for f0 in (100, 200)]
vp.features.FeatureExtractor([Stuck()], n_jobs=int(sys.argv[1])).transform(voices)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, an engine first finishes its recording")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.slow
def test_workers_and_engines_end_when_their_parent_is_killed(n_jobs, pytestconfig):
    command = [sys.executable, "-c", BUSY, str(n_jobs)]
    with psutil.Popen(
        command, env=os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}, stderr=subprocess.PIPE
    ) as parent:
        assert [parent.stderr.readline() for _ in range(n_jobs)] == [b"stuck\n"] * n_jobs
        children = parent.children(recursive=True)
        parent.kill()
        parent.communicate(timeout=20)  # its standard error closes once every child has gone
    assert len(children) >= n_jobs


def test_measuring_works_when_numba_has_no_folder_for_its_cache(tmp_path):
    program = (
        "import voicepath as vp; print(vp.features.Cepstral().transform([vp.datasets.synthesize().recording]).shape)"
    )
    # Numba then looks nowhere but in the folder that is named to it, as if the install and the home were read-only.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "TMPDIR": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.stdout == "(1, 78)\n"
    assert "Warning" not in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="standard error is closed as on POSIX")
def test_measuring_works_with_a_path_object_in_sys_path_and_no_standard_error():
    program = (
        "import pathlib, sys; sys.path.append(pathlib.Path('scripts')); import voicepath as vp;"
        "print(sys.stderr, vp.features.Acoustic().transform([vp.datasets.synthesize().recording]).iloc[0, 0].round())"
    )
    done = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, preexec_fn=lambda: os.close(2))
    assert done.stdout == b"None 120.0\n"
