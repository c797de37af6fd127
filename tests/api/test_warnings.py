"""Job warnings are raised under the right conditions and suggest a remedy."""

import numpy as np
import pytest

from support.data import make_noise, make_subspace_matrix
from support.jobs import get_warnings
from support.server import is_sanitized

MANY_ROWS = 101_000


def test_dominant_column_gives_warning_unless_method_scales(api):
    table = np.column_stack([make_subspace_matrix(), 1e6 + np.random.default_rng(0).random(120)])
    header = ",".join([*(f"c{column}" for column in range(20)), "level"])
    text = "\n".join([header, *(",".join(map(str, row)) for row in table)])
    for body, subject in [(text, 'Column "level"'), (table, "Column 20")]:
        message = get_warnings(api.run_job(body, method="rgraph"))["swamping_column"]
        assert message.startswith(subject) and "ignore_columns" in message
        assert not get_warnings(api.run_job(body))


def test_rgraph_method_warns_without_subspace_structure(api):
    gaussian = np.random.default_rng(0).normal(size=(500, 4))
    assert "method=auto" in get_warnings(api.run_job(gaussian, method="rgraph"))["no_structure"]
    assert not get_warnings(api.run_job(make_subspace_matrix(), method="rgraph"))


@pytest.mark.skipif(is_sanitized(), reason="too slow under a sanitizer")
def test_large_exact_job_suggests_approximate_search(api):
    matrix = make_noise(MANY_ROWS, 8)
    fast_params = {"alpha": 1.01, "steps": 1, "method": "l1", "search": "exact"}
    job = api.run_job(matrix, merge_duplicates=False, **fast_params)
    assert "search=approximate" in get_warnings(job)["large_exact_search"]
    duplicates = np.tile(matrix[:100], (MANY_ROWS // 100, 1))
    assert "large_exact_search" not in get_warnings(api.run_job(duplicates, **fast_params))
