"""Frozen pretrained encoders and neural heads. They need the `deep` extra; the rest of voicepath does not."""

from importlib.util import find_spec

import lazy_loader

if not (find_spec("torch") and find_spec("transformers")):
    raise ImportError('This needs PyTorch and transformers. From voicepath\'s folder, run: pip install ".[deep]"')

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
