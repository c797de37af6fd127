"""The entry point: detection, and named models."""

import contextlib
import os
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import pandas as pd
import requests

from rgraph._results import POLL_SECONDS, Batch, Job
from rgraph._transport import Document, ServiceError, Transport, emit_warnings
from rgraph._upload import Data, FilePath, encode_data, post_data

DEFAULT_URL = "http://localhost:8080"


def get_model_path(name: str) -> str:
    return "models/" + quote(name, safe="")


class Client:
    """A connection to rgraphd.

    `url` and `key` default to the variables RGRAPH_URL and RGRAPH_KEY. A request is repeated up to
    `retries` times if the connection fails or the service is busy. `timeout` is how many seconds
    the service may stay silent.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, retries: int = 4,
                 timeout: float | None = 3600) -> None:
        self._arguments = {"url": url, "key": key, "retries": retries, "timeout": timeout}
        self._transport = Transport(url or os.environ.get("RGRAPH_URL") or DEFAULT_URL,
                                    key or os.environ.get("RGRAPH_KEY"), retries, timeout)

    def __repr__(self) -> str:
        return f"Client({self._transport.url!r})"

    def __getstate__(self) -> Document:
        """A pickle has only the arguments, so a key from the environment is not in it."""
        return self._arguments

    def __setstate__(self, arguments: Document) -> None:
        Client.__init__(self, **arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections."""
        self._transport.session.close()

    def detect(self, data: Data, *, progress: bool | None = None, **options: Any) -> Job:
        """Runs a job on a DataFrame, an array, a file or a directory of images, and waits for it.

        `options` are those of POST /v1/detect, such as label_column="kind". A DataFrame's index is
        not sent. If the job fails or the wait is interrupted, the job is deleted.
        """
        if isinstance(options.get("reviews_from"), Job):
            options["reviews_from"] = options["reviews_from"].id
        job_id = None
        try:
            document, index = post_data(self._transport, "detect", data, options, creates=True,
                                        wait_seconds=POLL_SECONDS)
            job_id = document["id"]
            return Job(self._transport, document, index).wait(progress)
        except BaseException as error:
            if isinstance(error, ServiceError):
                job_id = job_id or error.problem.get("job")
            if job_id:
                with contextlib.suppress(ServiceError, requests.RequestException):
                    self._transport.delete(f"jobs/{job_id}")
            raise

    def get_job(self, job_id: str, *, index: pd.Index | None = None,
                progress: bool | None = None) -> Job:
        """Waits for an existing job. `index` is that of its data."""
        document = self._transport.fetch("GET", "jobs/" + quote(job_id, safe=""))
        return Job(self._transport, document, index).wait(progress)

    def _put_model(self, name: str, **arguments: Any) -> Document:
        model = self._transport.fetch("PUT", get_model_path(name), creates=True, **arguments)
        emit_warnings(model)
        return model

    def publish(self, name: str, job: Job | str, false_alarm_rate: float | None = None) -> Document:
        """Publishes `job` as the next version of the model `name`, and describes the model."""
        rate = {} if false_alarm_rate is None else {"false_alarm_rate": float(false_alarm_rate)}
        return self._put_model(name, json={"job": job if isinstance(job, str) else job.id, **rate})

    def score(self, name: str, data: Data, /, **options: Any) -> Batch:
        """Scores new rows against a model, and checks them as a batch. `options` are those of the
        route, such as false_alarm_rate=0.001. `explain` is true by default."""
        document, index = post_data(self._transport, f"{get_model_path(name)}/score", data,
                                    {"explain": True} | options)
        return Batch(document, index)

    def get_model(self, name: str) -> Document:
        return self._transport.fetch("GET", get_model_path(name))

    def list_models(self) -> list[Document]:
        page = self._transport.fetch("GET", "models")
        models: list[Document] = page["models"]
        while page["next_cursor"]:
            page = self._transport.fetch("GET", "models", {"cursor": page["next_cursor"]})
            models += page["models"]
        return models

    def set_version(self, name: str, version: int) -> Document:
        """Makes an earlier version current again."""
        return self._put_model(name, json={"version": int(version)})

    def export_model(self, name: str, version: int | None = None) -> bytes:
        """Returns the model file, which `rgraph score` takes too."""
        return self._transport.send("GET", f"{get_model_path(name)}/export",
                                    {"version": version}).content

    def import_model(self, name: str, file: FilePath | bytes) -> Document:
        """Adds a file of export_model() or `rgraph fit` as the next version."""
        return self._put_model(name, headers={"Content-Type": "application/octet-stream"},
                               data=encode_data(file if isinstance(file, bytes) else Path(file)))

    def delete_model(self, name: str, version: int | None = None) -> None:
        """Deletes the model, or one version that is not current. Does nothing if it is absent."""
        self._transport.delete(get_model_path(name), {"version": version})
