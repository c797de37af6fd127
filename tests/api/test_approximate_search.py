"""An approximate search is as reproducible as an exact one, and widens where its errors matter."""

import numpy as np
import pytest

from bench.matrices import make_subspaces


def test_scores_depend_on_neither_row_order_nor_thread_count(api, start_server):
    matrix, _ = make_subspaces(8_500, 50, count=30, dimension=4, fraction=0.01)
    job = api.run_job(matrix, search="approximate")
    assert 0.5 < job["result"]["audit"]["optimal_share"] < 1
    serial_api = start_server(threads=1).api
    reversed_job = serial_api.run_job(matrix[::-1].copy(), search="approximate")
    np.testing.assert_array_equal(api.get_column(job["id"]),
                                  serial_api.get_column(reversed_job["id"])[::-1])


@pytest.mark.cpu_intensive
def test_reliable_graph_is_searched_again(api):
    """The first search of this many rows stops at 4 routes, where 60% of the codes are optimal."""
    matrix, _ = make_subspaces(46_000, 32, count=20, dimension=10, fraction=0.001)
    assert api.run_job(matrix)["result"]["audit"]["optimal_share"] > 0.8
