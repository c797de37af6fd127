"""scikit-learn's interface for outlier detectors."""

import contextlib
import copy
import os
import weakref
from typing import Any, Literal, Self

import numpy as np
import numpy.typing as npt
import pandas as pd
import requests
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rgraph._client import Client
from rgraph._results import Job
from rgraph._transport import Document, ServiceError
from rgraph._upload import Data, normalize_data

MIN_TRAINING_ROWS = 3


def delete_job(job: Job, process_id: int) -> None:
    if os.getpid() == process_id:  # a forked process does not own the job
        with contextlib.suppress(ServiceError, requests.RequestException):
            job.delete()


class TrainingJob:
    """A job that is on the service for the lifetime of this object. It is run again after
    unpickling, or if the service no longer has it, which gives the same scores."""

    def __init__(self, client: Client, data: Data, options: Document) -> None:
        self.client, self.data, self.options = client, data, options
        self.job: Job | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return TrainingJob, (self.client, self.data, self.options)

    def run(self) -> Job:
        self.job = self.client.detect(self.data, **self.options)
        weakref.finalize(self, delete_job, self.job, os.getpid())
        return self.job

    def score(self, data: Data) -> pd.DataFrame:
        try:
            return (self.job or self.run()).score(data)
        except ServiceError as error:
            if error.type != "not-found":
                raise
        return self.run().score(data)


class OutlierDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """An outlier detector that runs on rgraphd, with scikit-learn's signs.

    Parameters
    ----------
    contamination : float or "auto"
        The fraction of the training rows to flag. The automatic threshold may flag none.
    options : dict or None
        Other options of `Client.detect`.
    client : Client or None
        By default `Client()`.

    Attributes
    ----------
    offset_ : float
        The negated threshold: `decision_function = score_samples - offset_`.
    """

    def __init__(self, contamination: float | Literal["auto"] = "auto", *,
                 options: Document | None = None, client: Client | None = None) -> None:
        self.contamination = contamination
        self.options = options
        self.client = client

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _check_features(self, X: Data, *, reset: bool) -> Data:
        if isinstance(X, np.ndarray) or issparse(X):
            X = check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True,
                            ensure_min_samples=MIN_TRAINING_ROWS if reset else 1)
        data = normalize_data(X)
        if isinstance(data, pd.DataFrame | np.ndarray):
            validate_data(self, data, reset=reset, skip_check_array=True)
        return data

    def fit(self, X: Data, y: object = None) -> Self:
        """Runs a job on `X`, and keeps a copy of `X`. Ignores `y`."""
        job = TrainingJob(self.client or Client(), copy.copy(self._check_features(X, reset=True)),
                          {"contamination": self.contamination, **(self.options or {})})
        self.offset_: float = -job.run().result["threshold"]
        self._job = job
        return self

    def score_samples(self, X: Data) -> npt.NDArray[np.float64]:
        """Returns the negated scores, so lower is more outlying. NaN for a row without a score."""
        check_is_fitted(self, "offset_")
        return -self._job.score(self._check_features(X, reset=False))["score"].to_numpy()

    def decision_function(self, X: Data) -> npt.NDArray[np.float64]:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Data) -> npt.NDArray[np.int_]:
        """Returns -1 for an outlier, and 1 for an inlier."""
        return np.where(self.decision_function(X) < 0, -1, 1)
