"""Loading pretrained networks, by hub name or from a folder, once per process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers


def device() -> str:
    """The GPU if there is one."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def revision(model: str) -> str:
    """Text that changes when the weights do."""
    if Path(model).is_dir():
        return str(
            [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(Path(model).iterdir())]
        )
    return _hub_revision(model)


@lru_cache(maxsize=16)
def _hub_revision(model: str) -> str:
    with _loading(model):
        return Path(transformers.utils.cached_file(model, "config.json")).parent.name


@lru_cache(maxsize=16)
def configuration(model: str, _revision: str) -> Any:
    """The architecture's settings."""
    with _loading(model):
        return transformers.AutoConfig.from_pretrained(model)


@lru_cache(maxsize=2)
def network(model: str, _revision: str, n_layers: int | None = None) -> Any:
    """The frozen network. With `n_layers`, a speech encoder cut short after that many."""
    with _loading(model):
        loaded = transformers.AutoModel.from_pretrained(model, dtype=torch.float32)
    if n_layers is not None:
        whisper = loaded.config.model_type == "whisper"
        loaded.encoder.layers = loaded.encoder.layers[:n_layers]
        loaded = loaded.encoder if whisper else loaded
    return loaded.eval().requires_grad_(False).to(device())


@lru_cache(maxsize=4)
def audio_front_end(model: str, _revision: str) -> Any:
    """What turns samples into the network's input."""
    with _loading(model):
        return transformers.AutoFeatureExtractor.from_pretrained(model)


@lru_cache(maxsize=4)
def pixel_statistics(model: str, _revision: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean and SD by which an image network's input was standardised in training."""
    with _loading(model):
        settings = transformers.ImageProcessingMixin.get_image_processor_dict(model)[0]
    return torch.tensor(settings["image_mean"]).view(-1, 1, 1), torch.tensor(settings["image_std"]).view(-1, 1, 1)


@contextmanager
def _loading(model: str) -> Iterator[None]:
    """Name the model if it fails, and keep back the notices about task heads that are not used."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except OSError as error:
        raise ValueError(
            f"Cannot load {model!r} from the hub or from a folder: {str(error).splitlines()[0]}"
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
