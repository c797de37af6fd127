"""The settings and probes in the Compose files and Kubernetes manifests work with the service.

No container is started: each container's settings are passed to a process on loopback.
"""

import pytest
import yaml

from support import ROOT
from support.data import make_subspace_matrix

KEY = "a-key-for-the-manifest-tests"
SHUTDOWN_SECONDS = 25


def load_documents(name):
    return list(yaml.safe_load_all((ROOT / "docker" / name).read_text()))


@pytest.fixture
def deploy_nodes(start_server, request):
    """Starts a node for each environment, runs a job on them, and returns the nodes."""
    def start(environments):
        secrets = {"RGRAPH_API_KEYS": f"ann:{KEY}"}
        if any("RGRAPH_ROLE" in environment for environment in environments):
            secrets["RGRAPH_DATABASE"] = request.getfixturevalue("postgres").create_database()
        nodes = [start_server(env=environment | secrets) for environment in environments]
        assert nodes[0].create_client(KEY).run_job(make_subspace_matrix())["result"]["rows"] == 120
        return nodes
    return start


@pytest.mark.parametrize("name", ["compose.yaml", "compose.cluster.yaml"])
def test_compose_settings_run_job(name, deploy_nodes):
    services = [service for service in load_documents(name)[0]["services"].values()
                if "build" in service]
    deploy_nodes([service["environment"] for service in services])
    for service in services:
        assert int(service["stop_grace_period"].removesuffix("s")) > SHUTDOWN_SECONDS


@pytest.mark.parametrize("name", ["single-node.yaml", "cluster.yaml"])
def test_kubernetes_settings_and_probes_work(name, deploy_nodes):
    service, *others = load_documents(f"kubernetes/{name}")
    pods = [other["spec"]["template"] for other in others if "template" in other["spec"]]
    assert service["spec"]["selector"] == pods[0]["metadata"]["labels"]

    containers = [pod["spec"]["containers"][0] for pod in pods]
    nodes = deploy_nodes([{variable["name"]: variable["value"]
                           for variable in container.get("env", [])} for container in containers])
    for pod, container, node in zip(pods, containers, nodes, strict=True):
        assert pod["spec"]["terminationGracePeriodSeconds"] > SHUTDOWN_SECONDS
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            node.api.get(container[probe]["httpGet"]["path"]).expect_status(200)
