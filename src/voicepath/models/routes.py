"""Which rows of a model's input reach one of its parts."""

from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse


class Route(NamedTuple):
    """What a wrapper asks of one of its parts.

    Attributes
    ----------
    part : estimator
        The fitted part.
    X : DataFrame, array or list
        What it is given.
    rows : ndarray of int
        For each row of `X`, the position of the wrapper's own row that it answers for. Positions may repeat, as they
        do for the windows of one recording.
    places : ndarray of int, optional
        Needed only where one row of `X` answers for several of the wrapper's: for each of `rows`, that row's position.

    Examples
    --------
    >>> model = vp.train(vp.make_model(features=["cpp"], windows=0.5), data[:10])
    >>> [route] = model.estimator_.routes(["voice.wav"])
    >>> len(route.X), route.rows.tolist()
    (3, [0, 0, 0])
    """

    part: Any
    X: Any
    rows: np.ndarray
    places: np.ndarray | None = None


def with_every_row(part: Any, X: Any) -> Route:
    """The route of a part that is given the rows as they are. `X` may be None, where only the parts matter."""
    return Route(part, X, np.arange(n_rows_of(X)))


def n_rows_of(X: Any) -> int:
    """The length of any input; 0 for None."""
    if X is None:
        return 0
    return X.shape[0] if hasattr(X, "shape") else len(X if isinstance(X, Sized) else np.asarray(X))


def places_of(route: Route) -> np.ndarray:
    """For each of a route's `rows`, the position in its `X` that answers for it."""
    return np.arange(len(route.rows)) if route.places is None else route.places


def chained(outer: Route, inner: Route) -> Route:
    """The route from a model's input to a part of one of its parts."""
    if outer.places is None:
        return Route(inner.part, inner.X, outer.rows[inner.rows], inner.places)
    first = pd.DataFrame({"row": outer.rows, "between": outer.places})
    links = first.merge(pd.DataFrame({"between": inner.rows, "place": places_of(inner)}))
    return Route(inner.part, inner.X, links["row"].to_numpy(), links["place"].to_numpy())


def mean_by_row(routes: list[Route], outputs: list[np.ndarray], n_rows: int) -> np.ndarray:
    """For each of a wrapper's rows, the mean of the outputs that answer for it. NaN is left out."""
    totals, counts = np.zeros((2, n_rows, outputs[0].shape[1]))
    for route, own in zip(routes, outputs, strict=True):
        links = sparse.csr_array((np.ones(len(route.rows)), (route.rows, places_of(route))), (n_rows, len(own)))
        totals += links @ np.nan_to_num(own)
        counts += links @ np.isfinite(own)
    return totals / np.where(counts > 0, counts, np.nan)
