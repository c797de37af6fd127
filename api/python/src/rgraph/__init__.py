"""A client for rgraphd, which finds the outliers in tables, images and embeddings."""

from typing import TYPE_CHECKING, Any

from rgraph._client import Client
from rgraph._results import Batch, Job
from rgraph._transport import ServiceError, ServiceWarning

if TYPE_CHECKING:
    from rgraph._estimator import OutlierDetector as OutlierDetector

__version__ = "0.3.0"
__all__ = ["Batch", "Client", "Job", "ServiceError", "ServiceWarning"]


def __getattr__(name: str) -> Any:
    """Imports OutlierDetector on first use, because scikit-learn is optional."""
    if name != "OutlierDetector":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rgraph._estimator import OutlierDetector

    return OutlierDetector
