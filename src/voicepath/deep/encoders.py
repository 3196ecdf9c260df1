"""Frozen pretrained networks as feature families. They learn nothing, so they are cached like any other."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from voicepath.deep import pretrained
from voicepath.errors import check_choice, check_range
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature, SequenceFamily
from voicepath.extraction.limits import DEMANDING
from voicepath.features import Frames, ModeSpectrograms

_RATE_HZ = 16000
_SPEECH_FRAME_S = 0.02
_IMAGE_S = 10.0  # a longer recording would be squeezed into stripes, so it is encoded in pieces
_IMAGES = {
    "mel": Frames("filterbank", n_bands=64, frame_length=0.032, sample_rate=None),
    "mfcc": Frames("mfcc", n_coefficients=40, sample_rate=None),
    "vmd": ModeSpectrograms(3),
}


class _Encoder(Family):
    limit = DEMANDING
    engines = ("torch", "transformers")
    model: str

    def identity(self) -> str:
        return f"{super().identity()} {pretrained.revision(self.model)}"

    def _load(self, what: Any, *arguments: Any) -> Any:
        return what(self.model, pretrained.revision(self.model), *arguments)

    def _width(self) -> int:
        config = self._load(pretrained.configuration)
        return config.hidden_sizes[-1] if hasattr(config, "hidden_sizes") else config.hidden_size

    def _run(self, network: Any, samples: np.ndarray) -> Any:
        inputs = self._load(pretrained.audio_front_end)(samples, sampling_rate=_RATE_HZ, return_tensors="pt")
        with torch.inference_mode():
            return network(inputs[network.main_input_name].float().to(network.device), output_hidden_states=True)


class SpeechEncoder(_Encoder):
    """The mean and SD over time of a layer, or of several, of wav2vec2, HuBERT, WavLM or Whisper's encoder.

    The audio is encoded at 16 kHz, in pieces of at most 20 s.

    Parameters
    ----------
    model : str, default "facebook/wav2vec2-base-960h"
        A hub name or a folder.
    layer : int or sequence of int, default 2
        0 is the input to the first transformer layer. Early layers keep more of the voice, and late ones more of the
        words.
    pad : bool, default False
        Whether Whisper hears each piece padded with silence to 30 s, as in its training. That gives other numbers, and
        takes over ten times as long on a short clip. The other encoders never pad.

    Examples
    --------
    >>> table = SpeechEncoder("openai/whisper-tiny", layer=1).transform([voice])
    >>> table.shape, table.columns[0], table.columns[-1]
    ((1, 768), 'speech_layer1_mean_0', 'speech_layer1_sd_383')
    """

    version = 2
    name = "speech"

    def __init__(
        self, model: str = "facebook/wav2vec2-base-960h", *, layer: int | Sequence[int] = 2, pad: bool = False
    ) -> None:
        self.model = model
        self.layer = layer
        self.pad = pad

    def validate(self) -> None:
        for layer in self._layers():
            check_range("layer", layer, 0, self._load(pretrained.configuration).num_hidden_layers, whole=True)

    def features(self) -> list[Feature]:
        return _units(self._width(), tuple(f"layer{n}_{name}" for name in ("mean", "sd") for n in self._layers()))

    def measure(self, analysis: Analysis) -> np.ndarray:
        frames = self._frames(analysis)
        return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])

    def _layers(self) -> list[int]:
        return list(self.layer) if isinstance(self.layer, Sequence) else [self.layer]

    def _frames(self, analysis: Analysis) -> np.ndarray:
        # One more layer is kept, since some models normalise the output of whichever is last.
        network = self._load(pretrained.network, max(self._layers()) + 1)
        is_unpadded = network.config.model_type == "whisper" and not self.pad
        parts = []
        for piece in _pieces(analysis.at_rate(_RATE_HZ)[0], 20 * _RATE_HZ):
            states = self._whisper_states(network, piece) if is_unpadded else self._run(network, piece).hidden_states
            hidden = torch.cat([states[layer][0] for layer in self._layers()], dim=1)
            parts.append(hidden[: math.ceil(len(piece) / _RATE_HZ / _SPEECH_FRAME_S)].cpu().numpy())  # Whisper pads
        return np.vstack(parts)

    @torch.inference_mode()
    def _whisper_states(self, encoder: Any, samples: np.ndarray) -> list[torch.Tensor]:
        """The encoder's own `forward` takes exactly 30 s, so its parts are called here."""
        front_end = self._load(pretrained.audio_front_end)
        inputs = front_end(samples, sampling_rate=_RATE_HZ, padding="longest", return_tensors="pt")
        hidden = inputs["input_features"].float().to(encoder.device)
        for convolution in (encoder.conv1, encoder.conv2):
            hidden = torch.nn.functional.gelu(convolution(hidden))
        states = [hidden.transpose(1, 2) + encoder.embed_positions.weight[: hidden.shape[2]]]
        for layer in encoder.layers[: max(self._layers())]:
            output = layer(states[-1], None)
            states.append(output[0] if isinstance(output, tuple) else output)
        if max(self._layers()) == encoder.config.encoder_layers:
            states[-1] = encoder.layer_norm(states[-1])
        return states


class SpeechFrames(SequenceFamily, SpeechEncoder):
    """A layer of a speech encoder frame by frame, 20 ms apart, for a neural head.

    The table has one column, whose cells are arrays of shape (frames, units).

    Parameters
    ----------
    model : str, default "facebook/wav2vec2-base-960h"
        A hub name or a folder, as in `SpeechEncoder`.
    layer : int or sequence of int, default 2
        0 is the input to the first transformer layer. The units of several layers are put side by side.
    pad : bool, default False
        Whether Whisper hears each piece padded to 30 s, as in `SpeechEncoder`.

    Examples
    --------
    >>> SpeechFrames("openai/whisper-tiny", layer=1).transform([voice]).loc[0, "speech_frames"].shape
    (50, 384)
    """

    def features(self) -> list[Feature]:
        return [Feature("frames", "", "A speech encoder's layer, frame by frame", self.model)]

    def measure(self, analysis: Analysis) -> np.ndarray:
        return self._frames(analysis)


class ImageEncoder(_Encoder):
    """The embedding that ResNet-50, ViT or a similar network gives to a picture of the voice.

    A recording of over 10 s is encoded in pieces, whose embeddings are averaged.

    Parameters
    ----------
    model : str, default "microsoft/resnet-50"
        A hub name or a folder.
    image : {"mel", "mfcc", "vmd"}, default "mel"
        The picture. In "vmd", the mel spectrograms of three variational modes are the three colours.

    Examples
    --------
    >>> ImageEncoder("microsoft/resnet-50", image="mel").transform([voice]).shape
    (1, 2048)
    """

    name = "image"

    def __init__(self, model: str = "microsoft/resnet-50", *, image: str = "mel") -> None:
        self.model = model
        self.image = image

    def validate(self) -> None:
        check_choice("image", self.image, _IMAGES)

    def features(self) -> list[Feature]:
        return _units(self._width(), (self.image,))

    def measure(self, analysis: Analysis) -> np.ndarray:
        frames = np.atleast_3d(_IMAGES[self.image].values(analysis))
        return np.mean([self._embed(piece) for piece in _pieces(frames, round(_IMAGE_S / 0.01))], axis=0)

    def _embed(self, frames: np.ndarray) -> np.ndarray:
        network = self._load(pretrained.network)
        mean, sd = self._load(pretrained.pixel_statistics)
        picture = torch.tensor((frames - frames.min()) / (np.ptp(frames) or 1)).float().permute(2, 1, 0).flip(1)
        size = getattr(network.config, "image_size", 224)
        pixels = torch.nn.functional.interpolate(picture[None], (size, size), mode="bilinear", antialias=True)
        with torch.inference_mode():
            hidden = network(((pixels - mean) / sd).to(network.device)).last_hidden_state[0]
        # A CNN's map, or a class token.
        return (hidden.mean(dim=(1, 2)) if hidden.ndim == 3 else hidden[0]).cpu().numpy()


class AudioSetEncoder(_Encoder):
    """The embedding of an Audio Spectrogram Transformer trained on AudioSet.

    A recording that is longer than the network's input is encoded in pieces, whose embeddings are averaged.

    Parameters
    ----------
    model : str, default "MIT/ast-finetuned-audioset-10-10-0.4593"
        A hub name or a folder.

    Examples
    --------
    Nothing is loaded until the encoder is used.

    >>> AudioSetEncoder().model
    'MIT/ast-finetuned-audioset-10-10-0.4593'
    """

    name = "audioset"

    def __init__(self, model: str = "MIT/ast-finetuned-audioset-10-10-0.4593") -> None:
        self.model = model

    def features(self) -> list[Feature]:
        return _units(self._width(), ("embedding",))

    def measure(self, analysis: Analysis) -> np.ndarray:
        network = self._load(pretrained.network)
        pieces = _pieces(analysis.at_rate(_RATE_HZ)[0], network.config.max_length * _RATE_HZ // 100)
        return np.mean([self._run(network, piece).pooler_output[0].cpu().numpy() for piece in pieces], axis=0)


def _pieces(series: np.ndarray, longest: int) -> Iterator[np.ndarray]:
    return iter(np.array_split(series, math.ceil(len(series) / longest)))


@cache
def _units(width: int, prefixes: tuple[str, ...]) -> list[Feature]:
    return [Feature(f"{prefix}_{n}", "", f"Unit {n} of a frozen network") for prefix in prefixes for n in range(width)]
