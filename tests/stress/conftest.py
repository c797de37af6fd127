"""The stress tests are short by default. At full size:

    pytest -s tests/stress --kills 100 --soak-seconds 600 [--store postgresql]
"""


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=10)
    parser.addoption("--soak-seconds", type=float, default=8)
