"""How the benchmarks measure time and memory."""

import contextlib
import os
import subprocess
import time
from collections import Counter

import numpy as np
import psutil

from tests.references.corpora import centred, corpus
from voicepath import Recording
from voicepath.preprocessing import resample


def cpu_seconds():
    """The CPU time of this process and of its children, where Praat and openSMILE run."""
    children = psutil.Process().children(recursive=True)
    return time.process_time() + sum(os.times()[2:4]) + sum(sum(child.cpu_times()[:2]) for child in children)


class Stopwatch(Counter):
    """CPU seconds by name: `watch.time("name", function, *arguments)`."""

    def time(self, name, function, *arguments, clock=cpu_seconds):
        start = clock()
        result = function(*arguments)
        self[name] += clock() - start
        return result


def watched(command, cap_gb=np.inf, quiet=True):
    """Run a command; give its wall time and the peak resident memory of it and its children together, in GB.

    It is killed if that passes the cap.
    """
    start, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL if quiet else None) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            if peak > cap_gb * 1e9:
                process.kill()
            time.sleep(0.1 if time.perf_counter() - start > 5 else 0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e9


def real_audio(seconds, seed, sample_rate=44100):
    """That many seconds of real vowels and phrases, drawn at random and joined."""
    random, parts = np.random.default_rng(seed), []
    while sum(map(len, parts)) < seconds * sample_rate:
        parts.append(resample(*centred(random.choice(corpus(("a_n", "phrase")[len(parts) % 2])["path"])), sample_rate))
    return Recording(np.concatenate(parts)[: round(seconds * sample_rate)], sample_rate)
