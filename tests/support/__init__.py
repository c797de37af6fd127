"""Shared test helpers: the service as a subprocess, a validating client, and data generators."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
