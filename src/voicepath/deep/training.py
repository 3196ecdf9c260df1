"""The one training loop, as a scikit-learn classifier."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from voicepath.audio.signals import blocks
from voicepath.datasets.keys import without_keys
from voicepath.datasets.speakers import optional_speakers
from voicepath.datasets.splits import inner_splits
from voicepath.deep.heads import HEADS, Head
from voicepath.deep.pretrained import device
from voicepath.errors import check_choice, check_range
from voicepath.models.base import ProbabilisticClassifier


class NeuralClassifier(ProbabilisticClassifier):
    """A neural head on a table, or on one column of frame sequences.

    If the speakers are known, from `fit(..., groups=)` or a `speaker` column, a fifth of them is held back, and the
    weights of the best epoch on those are kept. Without speakers, or with `patience=None`, it makes no split and trains
    for all `epochs`.

    Parameters
    ----------
    head : str, default "attentive"
        attentive, cnn_attention, transformer or lstm for frames; dense, prototypical or siamese for a table.
    hidden : int, default 64
        The width of the hidden layers, a multiple of 4.
    dropout : float, default 0.2
        The share of units that is dropped in training.
    epochs : int, default 40
        The most passes over the training data.
    patience : int or None, default 5
        Stop after this many epochs with no lower loss on the held-back speakers.
    batch_size : int, default 32
        Recordings in a batch.
    learning_rate : float, default 0.001
        That of AdamW.
    random_state : int or None, default 0
        The seed of the split, the first weights, the dropout and the batches.

    Attributes
    ----------
    history_ : dict
        The "training" and "validation" loss of each epoch, in nats. The second is empty if no split was made.
    classes_ : ndarray
        The labels, in the order of the probabilities.

    Examples
    --------
    >>> table = vp.features.CPP().transform(data)
    >>> head = vp.deep.NeuralClassifier("dense", epochs=20).fit(table, data["label"], groups=data["speaker"])
    >>> losses = head.history_["validation"]
    >>> min(losses) < losses[0]
    True
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        head: str = "attentive",
        *,
        hidden: int = 64,
        dropout: float = 0.2,
        epochs: int = 40,
        patience: int | None = 5,
        batch_size: int = 32,
        learning_rate: float = 1e-3,
        random_state: int | None = 0,
    ) -> None:
        self.head = head
        self.hidden = hidden
        self.dropout = dropout
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the head on the rows that have any value.

        Parameters
        ----------
        X : DataFrame or array
            A numeric table, or one column of frame sequences. Key columns, such as `speaker`, are never features.
        y : array-like
            Each row's class.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.

        Returns
        -------
        self
        """
        check_choice("head", self.head, HEADS)
        check_range("epochs", self.epochs, 1, 10**5, whole=True)
        if self.hidden % 4 or self.hidden < 4:
            raise ValueError(f"hidden must be a multiple of 4; got {self.hidden!r}.")
        sequences = self._sequences(X, reset=True)
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(sequences, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        train, held = np.arange(len(codes)), np.empty(0, int)
        speakers = optional_speakers(X, groups)
        if self.patience is not None and speakers is not None:
            train, held = inner_splits(speakers, codes, 5, self.random_state)[0]
        train, held = (np.array([row for row in rows if len(sequences[row])], int) for rows in (train, held))
        self._learn_scale([sequences[row] for row in train])
        random = np.random.default_rng(self.random_state)
        with torch.random.fork_rng():
            torch.manual_seed(int(random.integers(2**31)))
            self._train(self._scaled(sequences), torch.tensor(codes, device=device()), train, held, random)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities for equally likely classes.

        Parameters
        ----------
        X : DataFrame or array
            A numeric table, or one column of frame sequences, as for `fit`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. NaN for a row with no values.
        """
        check_is_fitted(self)
        sequences = self._scaled(self._sequences(X, reset=False))
        with torch.random.fork_rng():
            network = self._network()
        network.load_state_dict({name: torch.tensor(values) for name, values in self.weights_.items()})
        rows = np.flatnonzero([len(sequence) for sequence in sequences])
        probabilities = np.full((len(sequences), len(self.classes_)), np.nan)
        if len(rows):
            probabilities[rows] = self._logits(network, sequences, rows).double().softmax(dim=1).cpu().numpy()
        return probabilities

    def _train(
        self,
        sequences: list[np.ndarray],
        labels: torch.Tensor,
        train: np.ndarray,
        held: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        network = self._network()
        optimizer = torch.optim.AdamW(network.parameters(), self.learning_rate, weight_decay=0.05)
        weights = (
            len(train) / len(self.classes_) / torch.bincount(labels[train], minlength=len(self.classes_)).clamp(min=1)
        )
        self.history_: dict[str, list[float]] = {"training": [], "validation": []}
        for epoch in range(self.epochs):
            network.train()
            losses = []
            for frames, mask, rows in self._batches(sequences, random.permutation(train)):
                loss = network.loss(frames, mask, labels[rows], weights)
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
                losses.append(loss.item())
            self.history_["training"].append(float(np.mean(losses)))
            with torch.no_grad():
                network.eval().remember(
                    (frames, mask, labels[rows]) for frames, mask, rows in self._batches(sequences, train)
                )
            if len(held):
                loss = torch.nn.functional.cross_entropy(self._logits(network, sequences, held), labels[held], weights)
                self.history_["validation"].append(loss.item())
            best = int(np.argmin(self.history_["validation"])) if len(held) else epoch
            if best == epoch:  # kept as arrays, so that the model pickles and saves without PyTorch's own format
                self.weights_ = {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}
            elif epoch - best >= (self.patience or 0):
                break

    def _network(self) -> Head:
        return HEADS[self.head](len(self.means_), self.hidden, len(self.classes_), self.dropout).to(device())

    def _logits(self, network: Head, sequences: list[np.ndarray], rows: np.ndarray) -> torch.Tensor:
        with torch.no_grad():
            return torch.cat([network.eval()(frames, mask) for frames, mask, _ in self._batches(sequences, rows)])

    def _batches(
        self, sequences: list[np.ndarray], rows: np.ndarray
    ) -> Iterator[tuple[torch.Tensor, torch.Tensor, np.ndarray]]:
        for block in blocks(len(rows), self.batch_size):
            chosen = [torch.from_numpy(sequences[row]) for row in rows[block]]
            frames = torch.nn.utils.rnn.pad_sequence(chosen, batch_first=True)
            mask = torch.arange(frames.shape[1]) < torch.tensor([len(sequence) for sequence in chosen])[:, None]
            yield frames.to(device()), mask.to(device()), rows[block]

    def _learn_scale(self, sequences: list[np.ndarray]) -> None:
        frames = pd.DataFrame(np.vstack([sequence[:: -(-len(sequence) // 20)] for sequence in sequences]))
        self.means_ = frames.mean().fillna(0).to_numpy(np.float32)
        self.scales_ = frames.std().where(lambda spread: spread > 0, np.inf).to_numpy(np.float32)

    def _scaled(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        return [np.nan_to_num((s - self.means_) / self.scales_).clip(-10, 10) if len(s) else s for s in sequences]

    def _sequences(self, X: Any, reset: bool) -> list[np.ndarray]:
        """Each row as an array of frames; with no frames if it could not be measured."""
        table = without_keys(X)
        if not isinstance(table, pd.DataFrame) or table.select_dtypes(exclude="number").empty:
            values = validate_data(self, table, dtype=np.float32, ensure_all_finite="allow-nan", reset=reset)
            return [row[None] if np.isfinite(row).any() else np.empty(0) for row in values]
        if table.shape[1] > 1:
            raise ValueError(f"A neural head reads a numeric table or one column of frames; got {list(table)[:5]}.")
        return [
            cell.reshape(len(cell), -1).astype(np.float32, copy=False) if isinstance(cell, np.ndarray) else np.empty(0)
            for cell in table.iloc[:, 0]
        ]
