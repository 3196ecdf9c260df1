"""Whether a signal holds a sound that is worth measuring. A whisper does; silence and a click do not."""

import numpy as np

from voicepath.audio.signals import frame_levels

FRAME_S = 0.01
MIN_DURATION_S = 0.1
SILENT_DB = -100.0
QUIET_DB = -58.0  # below this, only a periodic sound counts: the rest is the hiss of an idle recorder
MAINS_HUM_LIMIT_HZ = 70


def unusable(samples: np.ndarray, sample_rate: int) -> str | None:
    """The reason why nothing can be measured, or None."""
    if len(samples) == 0:
        return "holds no samples"
    if not np.isfinite(samples.sum()):
        return "holds samples that are NaN or infinite"
    levels = frame_levels(samples, sample_rate, FRAME_S)
    needed = round(MIN_DURATION_S / FRAME_S)
    if len(levels) < needed:
        return f"too short: {1000 * len(samples) / sample_rate:.0f} ms, and {1000 * MIN_DURATION_S:.0f} ms is needed"
    # Judge the loudest sound that lasts, so that a click cannot stand in for a voice.
    frame = np.argpartition(levels, -needed)[-needed]
    centre, half = round((frame + 0.5) * FRAME_S * sample_rate), round(MIN_DURATION_S * sample_rate / 2)
    excerpt = samples[max(centre - half, 0) : centre + half]
    faint = levels[frame] < QUIET_DB or _is_dither(excerpt)
    if levels[frame] < SILENT_DB or (faint and periodicity(excerpt, sample_rate) < 0.6):
        return "only a click" if levels.max() > max(QUIET_DB, levels[frame] + 10) else "silent"
    return None


def _is_dither(excerpt: np.ndarray) -> bool:
    """Whether it has three values or fewer, at any bit depth. A glance settles a voice."""
    return len(set(excerpt[:16].tolist())) <= 3 and len(np.unique(excerpt)) <= 3


def periodicity(excerpt: np.ndarray, sample_rate: int) -> float:
    """The highest autocorrelation at a lag that could be a voice's period: near 1 for a vowel, near 0 for noise."""
    power = np.abs(np.fft.rfft(excerpt - excerpt.mean(), 2 * len(excerpt))) ** 2
    correlation = np.fft.irfft(power)[: sample_rate // MAINS_HUM_LIMIT_HZ]
    negative = np.flatnonzero(correlation < 0)
    return float(correlation[negative[0] :].max() / correlation[0]) if len(negative) else 0.0
