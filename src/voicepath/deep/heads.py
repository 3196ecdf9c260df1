"""The neural heads. Each takes standardised input with a mask of real frames, and gives a score for each class.

Frames have shape (batch, time, width) and are zero where the mask is False. A table is a sequence of one frame.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

Batches = Iterable[tuple[Tensor, Tensor, Tensor]]  # frames, mask, labels


class Head(nn.Module):
    """What the training loop needs. A head that compares with examples overrides `loss` and `remember`."""

    def loss(self, frames: Tensor, mask: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        return functional.cross_entropy(self(frames, mask), labels, weights)

    def remember(self, batches: Batches) -> None:
        """Learn what is needed from the whole training set, after each epoch."""


class AttentivePooling(nn.Module):
    """A weighted mean of the frames, with learned weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.relevance = nn.Linear(width, 1)

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        weights = self.relevance(frames).masked_fill(~mask[..., None], -torch.inf).softmax(dim=1)
        return (weights * frames).sum(dim=1)


class Attentive(Head):
    """Attentive pooling of projected frames, and a linear layer (Ribas et al. 2022)."""

    def __init__(self, width: int, hidden: int, n_classes: int, dropout: float) -> None:
        super().__init__()
        self.project, self.pool = nn.Linear(width, hidden), AttentivePooling(hidden)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(hidden, n_classes))

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        return self.output(self.pool(self.project(frames), mask))


class CNNAttention(Attentive):
    """Convolutions over time, pooled by self-attention."""

    def __init__(self, width: int, hidden: int, n_classes: int, dropout: float) -> None:
        super().__init__(width, hidden, n_classes, dropout)
        self.convolutions = nn.ModuleList(nn.Conv1d(hidden, hidden, 5, padding=2) for _ in range(2))

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        hidden = self.project(frames).transpose(1, 2)
        for convolution in self.convolutions:
            hidden = functional.relu(convolution(hidden * mask[:, None]))  # padding must look like the edge does
        return self.output(self.pool(hidden.transpose(1, 2), mask))


class ClassToken(Head):
    """A transformer over patches of four frames, whose class token gathers the evidence."""

    patch = 4

    def __init__(self, width: int, hidden: int, n_classes: int, dropout: float) -> None:
        super().__init__()
        self.project, self.token = nn.Linear(self.patch * width, hidden), nn.Parameter(torch.zeros(1, 1, hidden))
        layer = nn.TransformerEncoderLayer(hidden, 4, 2 * hidden, 0.0, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, nn.LayerNorm(hidden), enable_nested_tensor=False)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(hidden, n_classes))

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        frames = functional.pad(frames, (0, 0, 0, -frames.shape[1] % self.patch))
        patches = self.project(frames.reshape(len(frames), -1, self.patch * frames.shape[2]))
        position = torch.arange(patches.shape[1], device=frames.device)[:, None]
        angle = position * 100 ** -torch.linspace(0, 1, patches.shape[2] // 2, device=frames.device)
        patches = patches + 0.3 * torch.cat([angle.sin(), angle.cos()], dim=1)
        tokens = torch.cat([self.token.expand(len(frames), -1, -1), patches], dim=1)
        padding = functional.pad(~mask[:, :: self.patch], (1, 0))
        return self.output(self.encoder(tokens, src_key_padding_mask=padding)[:, 0])


class LSTM(Head):
    """An LSTM whose states are averaged over the real frames, then two dense layers. It runs forwards, so padding comes
    after everything that counts."""

    def __init__(self, width: int, hidden: int, n_classes: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, hidden, batch_first=True)
        self.output = nn.Sequential(
            nn.Linear(hidden, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, n_classes)
        )

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        return self.output(_mean(self.lstm(frames)[0], mask))


class Dense(Head):
    """Two hidden layers on a table, or on the mean frame."""

    def __init__(self, width: int, hidden: int, n_classes: int, dropout: float) -> None:
        super().__init__()
        self.output = nn.Sequential(
            *_embedding(width, hidden, dropout), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, n_classes)
        )

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        return self.output(_mean(frames, mask))


class Prototypical(Head):
    """The nearest class mean in a learned embedding (Snell et al. 2017). Each batch is an episode."""

    def __init__(self, width: int, hidden: int, n_classes: int, dropout: float) -> None:
        super().__init__()
        self.embed = _embedding(width, hidden, dropout)
        self.register_buffer("prototypes", torch.zeros(n_classes, hidden))

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        return self._scores(self.embed(_mean(frames, mask))[:, None] - self.prototypes)

    def loss(self, frames: Tensor, mask: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        points, members = self.embed(_mean(frames, mask)), functional.one_hot(labels, len(weights)).float()
        # Each row is a query against prototypes made from the other rows.
        support = members[None] * (1 - torch.eye(len(labels), device=labels.device))[..., None]
        counts = support.sum(dim=1)
        prototypes = torch.einsum("qsc,sh->qch", support, points) / counts.clamp(min=1)[..., None]
        scores = self._scores(points[:, None] - prototypes).masked_fill(counts == 0, -1e4)
        answerable = (counts * members).sum(dim=1) > 0
        return (functional.cross_entropy(scores, labels, weights, reduction="none") * answerable).mean()

    def remember(self, batches: Batches) -> None:
        points, labels = map(torch.cat, zip(*((self.embed(_mean(f, m)), y) for f, m, y in batches), strict=True))
        members = functional.one_hot(labels, len(self.prototypes)).float()
        self.prototypes.copy_(members.T @ points / members.sum(dim=0).clamp(min=1)[:, None])

    def _scores(self, differences: Tensor) -> Tensor:
        return -differences.square().sum(dim=-1)


class Siamese(Prototypical):
    """Twin embeddings whose distance says whether two voices share a class. Each class's mean is its example."""

    def __init__(self, width: int, hidden: int, n_classes: int, dropout: float) -> None:
        super().__init__(width, hidden, n_classes, dropout)
        self.margin = nn.Parameter(torch.tensor(2.0))

    def loss(self, frames: Tensor, mask: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        points = self.embed(_mean(frames, mask))
        same = labels[:, None] == labels
        pairs = weights[labels][:, None] * weights[labels] * (1 - torch.eye(len(labels), device=labels.device))
        balanced = pairs * torch.where(same, len(weights) - 1, 1)
        return functional.binary_cross_entropy_with_logits(
            self._scores(points[:, None] - points), same.float(), balanced
        )

    def _scores(self, differences: Tensor) -> Tensor:
        return self.margin - (differences.square().sum(dim=-1) + 1e-8).sqrt()


HEADS: dict[str, type[Head]] = {
    "attentive": Attentive,
    "cnn_attention": CNNAttention,
    "transformer": ClassToken,
    "lstm": LSTM,
    "dense": Dense,
    "prototypical": Prototypical,
    "siamese": Siamese,
}


def _embedding(width: int, hidden: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, hidden))


def _mean(frames: Tensor, mask: Tensor) -> Tensor:
    return (frames * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
