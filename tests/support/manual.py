"""Extracts code blocks from the manual, and runs them with only the port replaced."""

import os
import re
import subprocess
import sys

from support import ROOT
from support.client import TIMEOUT_SECONDS
from support.server import BINARY

INTERPRETERS = {
    "sh": ["bash", "-e", "-o", "pipefail", "-c"],
    "python": [sys.executable, "-c"],
    "js": ["node", "--input-type=module", "--eval"],
}


def find_code_blocks(page, language):
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def run_code_block(language, code, server, succeeds=True):
    """Asserts that the exit status matches `succeeds`. Returns stdout, or stderr on failure."""
    code = code.replace("localhost:8080", f"127.0.0.1:{server.port}")
    environment = os.environ | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}",
                                "PYTHONPATH": str(ROOT / "api/python/src")}
    result = subprocess.run([*INTERPRETERS[language], code], env=environment,
                            capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout if succeeds else result.stderr
