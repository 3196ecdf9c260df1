"""Synthetic vowels with known truth: glottal pulses through formants. They test code, and prove nothing of patients."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import optimize, signal

from voicepath.audio import Recording
from voicepath.errors import check_choice, check_range

VOWELS = {  # formant frequencies in Hz, for an adult male
    "a": (730, 1150, 2500, 3400, 4400, 5500, 6500, 7500),
    "i": (310, 2200, 2950, 3500, 4400, 5500, 6500, 7500),
    "u": (340, 870, 2300, 3300, 4400, 5500, 6500, 7500),
}
_BANDWIDTHS_HZ = (80, 100, 140, 200, 250, 300, 350, 400)
_OVERSAMPLING = 4  # a pulse has corners, which would alias
_PHASE = np.linspace(0, 1, 4001)


@dataclass(frozen=True)
class SyntheticVoice:
    """A synthetic vowel and the truth about it, as `synthesize` gives them.

    Attributes
    ----------
    recording : Recording
        The sound.
    flow : ndarray of shape (samples,)
        The glottal flow at the recording's rate, in arbitrary units.
    closures : ndarray of shape (closures,)
        The glottal closure instants in seconds.
    naq : float
        The normalised amplitude quotient of the pulse.

    Examples
    --------
    >>> truth = synthesize(f0=100)
    >>> truth.closures[:3].round(3).tolist(), round(truth.naq, 2)
    ([0.01, 0.02, 0.03], 0.12)
    """

    recording: Recording
    flow: np.ndarray
    closures: np.ndarray
    naq: float


def synthesize(
    *,
    f0: float = 120.0,
    duration: float = 1.0,
    sample_rate: int = 16000,
    jitter: float = 0.0,
    shimmer: float = 0.0,
    hnr: float = 50.0,
    tremor: float = 0.0,
    amplitude_tremor: float = 0.0,
    tremor_rate: float = 5.0,
    rd: float = 1.0,
    pulse: str = "lf",
    vowel: str = "a",
    formant_scale: float = 1.0,
    random_state: int | None = 0,
) -> SyntheticVoice:
    """A synthetic sustained vowel with a peak of 0.5.

    Parameters
    ----------
    f0 : float, default 120
        In hertz, from 40 to 1,000.
    duration : float, default 1
        In seconds.
    sample_rate : int, default 16000
        In hertz.
    jitter, shimmer : float, default 0
        Praat's local measures of the pulses, in percent: up to 20 and 40.
    hnr : float, default 50
        The ratio of voice to breath noise in dB.
    tremor, amplitude_tremor : float, default 0
        The peak deviations of F0 and of amplitude, in percent.
    tremor_rate : float, default 5
        The rate of both tremors in hertz.
    rd : float, default 1
        The shape of the pulse, from pressed (0.3) to breathy (2.7) (Fant 1995).
    pulse : {"lf", "rosenberg"}, default "lf"
        The model of the pulse: Liljencrants-Fant, or Rosenberg's.
    vowel : {"a", "i", "u"}, default "a"
        It sets the formants, which are an adult male's.
    formant_scale : float, default 1
        A factor on every formant frequency. Above 1, the vocal tract is shorter.
    random_state : int or None, default 0
        The seed of the jitter, shimmer and noise.

    Returns
    -------
    SyntheticVoice
        The `recording`, with its true `flow`, `closures` and `naq`.

    Examples
    --------
    >>> periods = np.diff(synthesize(f0=200, jitter=2).closures)
    >>> round(1 / periods.mean()), round(100 * np.abs(np.diff(periods)).mean() / periods.mean())
    (200, 2)
    """
    check_choice("pulse", pulse, ("lf", "rosenberg"))
    check_choice("vowel", vowel, VOWELS)
    check_range("f0", f0, 40, 1000, "Hz")
    check_range("rd", rd, 0.3, 2.7)
    check_range("jitter", jitter, 0, 20, "%")
    check_range("shimmer", shimmer, 0, 40, "%")
    random = np.random.RandomState(random_state)  # its stream is frozen, and the probes of saved models rely on that
    n_samples = round(duration * sample_rate)
    n_cycles = int(1.5 * duration * f0) + 4
    wave = np.sin(2 * np.pi * tremor_rate * np.arange(n_cycles) / f0)
    periods = _perturbation(random, n_cycles, jitter) / (f0 * (1 + tremor / 100 * wave))
    amplitudes = _perturbation(random, n_cycles, shimmer) * (1 + amplitude_tremor / 100 * wave)
    closures = np.cumsum(periods)

    shape, closing_phase = _lf_pulse(rd) if pulse == "lf" else _rosenberg_pulse(rd)
    fine_rate = _OVERSAMPLING * sample_rate
    fine = np.zeros(_OVERSAMPLING * n_samples)
    for closure, amplitude, period in zip(closures, amplitudes, 1 / (f0 * (1 + tremor / 100 * wave)), strict=True):
        opening = closure - closing_phase * period
        index = np.arange(max(int(opening * fine_rate), 0), min(int((opening + period) * fine_rate) + 1, len(fine)))
        fine[index] += amplitude * np.interp((index / fine_rate - opening) / period, _PHASE, shape, left=0, right=0)
    flow = signal.resample_poly(fine, 1, _OVERSAMPLING)

    tract = _vocal_tract(np.array(VOWELS[vowel]) * formant_scale, sample_rate)
    voice = signal.sosfilt(tract, np.diff(flow, prepend=0))
    turbulence = random.standard_normal(n_samples)
    hiss = 0.3 * np.sqrt(sample_rate / 16000) * turbulence  # the same power per hertz at any rate
    breath = _unit(_unit(signal.sosfilt(tract, turbulence)) + hiss)
    sound = _unit(voice) + 10 ** (-hnr / 20) * breath
    recording = Recording(0.5 * sound / np.abs(sound).max(), sample_rate, name="synthetic voice")
    naq = shape.max() / -np.gradient(shape, _PHASE).min()
    return SyntheticVoice(recording, flow, closures[closures < duration], float(naq))


def _unit(samples: np.ndarray) -> np.ndarray:
    return samples / samples.std()


def _perturbation(random: np.random.RandomState, count: int, percent: float) -> np.ndarray:
    """Factors around 1 whose neighbours differ by `percent` on average."""
    noise = np.clip(random.standard_normal(count), -2.5, 2.5)
    return 1 + percent / 100 * (noise - noise.mean()) / np.abs(np.diff(noise)).mean()


@lru_cache(maxsize=32)
def _lf_pulse(rd: float) -> tuple[np.ndarray, float]:
    """One period of Liljencrants-Fant flow, and the phase of its main excitation."""
    ta = (4.8 * rd - 1) / 100
    rk = (22.4 + 11.8 * rd) / 100
    rg = rk / 4 / (0.11 * rd / (0.5 + 1.2 * rk) - ta)
    tp = 1 / (2 * rg)
    te = tp * (1 + rk)
    epsilon = optimize.brentq(lambda e: e * ta - 1 + np.exp(-e * (1 - te)), 1e-3, 1e4)
    returning = -(np.exp(-epsilon * np.maximum(_PHASE - te, 0)) - np.exp(-epsilon * (1 - te))) / (epsilon * ta)

    def derivative(alpha: float) -> np.ndarray:
        opening = -np.exp(alpha * (_PHASE - te)) * np.sin(np.pi * _PHASE / tp) / np.sin(np.pi * te / tp)
        return np.where(te >= _PHASE, opening, returning)

    alpha = optimize.brentq(lambda a: derivative(a).sum(), -20, 100)  # the flow must return to zero
    flow = np.cumsum(derivative(alpha))
    return flow / flow.max(), te


def _rosenberg_pulse(rd: float) -> tuple[np.ndarray, float]:
    """One period of Rosenberg's trigonometric flow, open for longer as `rd` grows, and the phase of its closure."""
    open_time = 0.35 + 0.2 * rd
    closing = open_time * (0.22 + 0.07 * rd)
    peak = open_time - closing
    rising, falling = 0.5 - 0.5 * np.cos(np.pi * _PHASE / peak), np.cos(np.pi / 2 * (_PHASE - peak) / closing)
    return np.select([peak > _PHASE, open_time > _PHASE], [rising, falling]), open_time


def _vocal_tract(formants: np.ndarray, sample_rate: int) -> np.ndarray:
    audible = formants < 0.48 * sample_rate
    radius = np.exp(-np.pi * np.array(_BANDWIDTHS_HZ)[audible] / sample_rate)
    angle = 2 * np.pi * formants[audible] / sample_rate
    return np.array([[1, 0, 0, 1, -2 * r * np.cos(a), r * r] for r, a in zip(radius, angle, strict=True)])
