"""HTTP requests, with the key, retries and the service's errors."""

import contextlib
import os
import uuid
import warnings
from collections.abc import Mapping
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

type Document = dict[str, Any]

CONNECT_TIMEOUT_SECONDS = 10
TRANSIENT_STATUSES = (429, 502, 503, 504)


class ServiceError(Exception):
    """An error of the service. `problem` has all members of its RFC 9457 document."""

    def __init__(self, problem: Document) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.detail: str = problem["detail"]
        #: Such as "bad-data", or "" if the reply was a gateway's.
        self.type: str = problem.get("type", "").removeprefix("urn:rgraph:problem:")

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.type}".rstrip() + ")"


class ServiceWarning(UserWarning):
    """One of the `warnings` of a job, a model or a scored batch."""


def emit_warnings(document: Document) -> None:
    for warning in document.get("warnings") or []:
        warnings.warn(warning["message"], ServiceWarning,
                      skip_file_prefixes=(os.path.dirname(__file__),))


def format_option(name: str, value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}:{item}" for key, item in value.items())
    if hasattr(value, "__iter__") and not isinstance(value, str):
        return ("x" if name == "image_shape" else ",").join(map(str, value))
    return str(value)


def read_problem(response: requests.Response) -> Document:
    problem: Document = {"status": response.status_code,
                         "detail": response.text[:500].strip() or response.reason}
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        with contextlib.suppress(ValueError):
            problem |= response.json()
    return problem


class Transport:
    """Every call of the API can be repeated, given an Idempotency-Key where it creates a
    resource. So all methods are retried."""

    def __init__(self, url: str, key: str | None, retries: int, timeout: float | None) -> None:
        self.url, self.timeout = url.rstrip("/"), timeout
        self.session = requests.Session()
        if key:
            self.session.headers["Authorization"] = f"Bearer {key}"
        # Reads the proxy and CA variables once. Otherwise that is a third of each request's time.
        settings = self.session.merge_environment_settings(self.url, {}, None, None, None)
        self.session.proxies, self.session.verify = settings["proxies"], settings["verify"]
        self.session.trust_env = False
        retry = Retry(total=retries, other=0, backoff_factor=0.5, allowed_methods=None,
                      status_forcelist=TRANSIENT_STATUSES, raise_on_status=False)
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(max_retries=retry))

    def send(self, method: str, path: str, options: Mapping[str, Any] | None = None, *,
             creates: bool = False, wait_seconds: int | None = None,
             **arguments: Any) -> requests.Response:
        """Omits options that are None, and reads a name such as lambda_ without its underscore.
        `arguments` are those of requests."""
        query = {name.rstrip("_"): format_option(name, value)
                 for name, value in (options or {}).items() if value is not None}
        headers = arguments.pop("headers", {})
        if creates:
            headers["Idempotency-Key"] = str(uuid.uuid4())
        if wait_seconds is not None:
            headers["Prefer"] = f"wait={wait_seconds}"
        response = self.session.request(
            method, f"{self.url}/v1/{path}", params=query, headers=headers, allow_redirects=False,
            timeout=(CONNECT_TIMEOUT_SECONDS, self.timeout), **arguments)
        if response.status_code >= 300:
            raise ServiceError(read_problem(response))
        return response

    def fetch(self, method: str, path: str, options: Mapping[str, Any] | None = None,
              **arguments: Any) -> Document:
        """As send(), for a reply in JSON."""
        document: Document = self.send(method, path, options, **arguments).json()
        return document

    def delete(self, path: str, options: Mapping[str, Any] | None = None) -> None:
        """Accepts a 404, which a retry gets if the first attempt succeeded."""
        try:
            self.send("DELETE", path, options)
        except ServiceError as error:
            if error.type != "not-found":
                raise
