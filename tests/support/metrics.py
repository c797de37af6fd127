"""Reads the server's Prometheus metrics."""


def get_metrics(api):
    """Returns each sample's value, keyed by its name and labels in exposition format."""
    lines = api.get("/metrics").expect_status(200).text.splitlines()
    samples = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    return {name: float(value) for name, value in samples}
