"""The Python client gives the service's results, also when it is installed outside the checkout."""

import gc
import http.server
import os
import pickle
import shutil
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import rgraph
from sklearn.base import clone, is_outlier_detector
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from support import ROOT
from support.data import make_noise, make_subspace_matrix
from support.images import encode_tar, make_labelled_files, write_files
from support.orders import encode_csv, make_faulty_orders, make_orders
from support.server import BINARY

KEY = "a-key-that-is-long-enough"


@pytest.fixture(scope="module")
def service(new_server):
    with new_server(api_keys=f"python:{KEY}") as server:
        yield server


@pytest.fixture
def api(service):
    return service.create_client(KEY)


@pytest.fixture
def client(service, monkeypatch):
    monkeypatch.setenv("RGRAPH_URL", service.url)
    monkeypatch.setenv("RGRAPH_KEY", KEY)
    with rgraph.Client() as connected:
        yield connected


@pytest.fixture
def orders():
    return pd.DataFrame(make_faulty_orders(), index=[f"key {row}" for row in range(300)])


def get_expected_scores(api, body, **options):
    job = api.run_job(body, **options)["id"]
    return [row["score"] for row in api.get(f"/v1/jobs/{job}/scores").json["rows"]]


def count_jobs(api):
    return len(api.get("/v1/jobs").json["jobs"])


def test_frame_gives_service_scores_on_its_index(client, api, orders):
    with client.detect(orders) as job:
        scores, cells, corrected = job.scores, job.cells, job.get_corrected()
        assert list(job.get_scores(sort="score", limit=1).index) == ["key 7"]
        assert job.get_cells(kind="pattern").columns.tolist()[:2] == ["row", "id"]
    assert api.get(f"/v1/jobs/{job.id}").status == 404
    assert scores.index.equals(orders.index)
    assert scores["score"].tolist() == get_expected_scores(api, encode_csv(make_faulty_orders()))
    assert scores["reason"].dropna().index.tolist() == ["key 7", "key 11"]
    assert cells.loc["key 11", "suggested"] == corrected.loc["key 11", "city"] == "Lyon"


@pytest.mark.filterwarnings("ignore::rgraph.ServiceWarning")
def test_mixed_columns_and_formula_text_survive(client, orders):
    orders = orders.astype({"weight": object}).assign(kind=["-1", "007"] * 150)
    orders["band"] = pd.cut(orders["price"], [0, 20, 40])
    orders.loc["key 3", "weight"] = "heavy"
    orders.loc["key 4", :] = None
    with client.detect(orders, label_column="kind", ignore_columns=["day", "city"]) as job:
        assert job.scores["label"].dropna().tolist() == orders["kind"].dropna().tolist()
        assert job.cells.loc["key 3", "value"] == "heavy"
        assert set(job.get_corrected()["band"].dropna()) == {"(0, 20]", "(20, 40]"}
        assert job.scores["score"].isna().tolist() == (orders.index == "key 4").tolist()


def test_frame_is_sent_as_csv_to_service_without_arrow(start_server, api, orders, tmp_path):
    binary = shutil.copy(BINARY, tmp_path)  # away from the bundle
    with rgraph.Client(start_server(binary=binary).url) as client:
        assert client.detect(orders).scores["score"].tolist() == get_expected_scores(
            api, encode_csv(make_faulty_orders()))


def test_array_file_and_directory_give_service_scores(client, api, tmp_path):
    matrix = make_subspace_matrix()
    np.save(tmp_path / "matrix.npy", matrix)
    expected = get_expected_scores(api, matrix, **{"lambda": 0.9})
    for data in (np.asfortranarray(matrix), tmp_path / "matrix.npy"):
        assert client.detect(data, lambda_=0.9).scores["score"].tolist() == expected
    files = make_labelled_files()
    write_files(tmp_path / "train", files | {".git/a/b.png": b"hidden"})
    (tmp_path / "train/nut/cycle").symlink_to("..")
    scores = client.detect(str(tmp_path / "train")).scores
    assert scores["score"].tolist() == get_expected_scores(api, encode_tar(files))
    assert scores.loc[scores["wrong_label"], "id"].tolist() == ["bolt/2.png"]
    assert scores["issues"].iloc[0] == []


def test_errors_and_warnings_have_the_services_detail(client, service, orders):
    with pytest.raises(rgraph.ServiceError, match="alpha must be a number above 1") as raised:
        client.detect(orders, alpha=0)
    assert (raised.value.status, raised.value.type) == (400, "bad-parameter")
    with pytest.raises(rgraph.ServiceError, match="unauthorized"):
        rgraph.Client(service.url, "wrong").detect(np.zeros((4000, 1000)))
    with pytest.warns(rgraph.ServiceWarning, match="too few rows"):
        client.detect(orders[:10])


def test_wait_shows_progress_and_interrupt_deletes_job(client, api, monkeypatch, capsys):
    class InterruptedBar(rgraph._results.tqdm):
        def update(self, increment):
            raise KeyboardInterrupt

    monkeypatch.setattr(rgraph._client, "POLL_SECONDS", 0)
    monkeypatch.setattr(rgraph._results, "tqdm", InterruptedBar)
    job_count = count_jobs(api)
    with pytest.raises(KeyboardInterrupt):
        client.detect(make_noise(20_000, 256), progress=True)
    assert "0%|" in capsys.readouterr().err
    assert count_jobs(api) == job_count


def test_retries_create_one_job(api, tmp_path):
    statuses = []

    class UnreliableGateway(http.server.BaseHTTPRequestHandler):
        """Forwards each request, but loses the first reply and replaces the second by a 503."""

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            reply = api.request("POST", self.path, body, headers={
                "Idempotency-Key": self.headers["Idempotency-Key"]})
            statuses.append(reply.status)
            if len(statuses) > 1:
                self.send_response(503 if len(statuses) == 2 else reply.status)
                self.end_headers()
                self.wfile.write(reply.body)

    (tmp_path / "orders.csv").write_text(encode_csv(make_orders(50)))
    job_count = count_jobs(api)
    with http.server.HTTPServer(("127.0.0.1", 0), UnreliableGateway) as gateway:
        threading.Thread(target=gateway.serve_forever, args=[0.01]).start()
        try:
            job = rgraph.Client(f"http://127.0.0.1:{gateway.server_port}").detect(
                tmp_path / "orders.csv")
        finally:
            gateway.shutdown()
    assert (statuses, job.result["rows"], count_jobs(api)) == ([200] * 3, 50, job_count + 1)


def test_reviews_use_index_labels(client, orders):
    job = client.detect(orders)
    assert job.scores["reason"].count() == 2
    job.review({"key 7": True, "key 11": False}, cells={"key 7": {"total": 21.5}})
    assert job.scores.loc[["key 7", "key 11"], "reviewed_score"].tolist() == [1, 0]
    assert job.get_corrected().loc["key 7", "total"] == 21.5
    job.review({"key 11": None})
    assert client.detect(orders, reviews_from=job).get_reviews().index.tolist() == ["key 7"]
    with pytest.raises(KeyError):
        job.review({7: True})
    for value in ("no", "false", "0", 2, 0.5, [True]):
        with pytest.raises(TypeError, match="key 1"):
            job.review({"key 0": True, "key 1": value})
    job.review({"key 1": np.False_, "key 2": np.int64(1), "key 3": 0, "key 7": pd.NA})
    assert job.get_reviews()["outlier"].to_dict() == {"key 1": False, "key 2": True, "key 3": False}


def test_models_score_and_gate_new_rows(client, api, orders):
    with client.detect(make_orders(300, seed=1)) as job:
        assert client.publish("orders", job, 0.02)["false_alarm_rate"] == 0.02
    batch = client.score("orders", orders)
    expected = api.post("/v1/models/orders/score", encode_csv(make_faulty_orders())).json["rows"]
    assert batch.scores["p_value"].to_dict() == {
        f"key {row['row']}": row["p_value"] for row in expected}
    assert batch.cells.loc["key 11", "suggested"] == "Lyon"
    stuck = client.score("orders", orders.assign(weight=50))
    assert not stuck.passed and "weight" in [failure["name"] for failure in stuck.failures]
    assert "weight is 50 in 100%" in stuck._repr_html_()

    assert client.import_model("orders", client.export_model("orders"))["version"] == 2
    assert client.set_version("orders", 1)["version"] == client.get_model("orders")["version"] == 1
    assert [model["name"] for model in client.list_models()] == ["orders"]
    client.delete_model("orders")
    assert client.list_models() == []


def test_notebook_table_escapes_text(client, orders):
    orders.loc["key 7", "order"] = "<script>"
    page = client.detect(orders, id_column="order")._repr_html_()
    assert "<th>key 7</th>" in page and "&lt;script&gt;" in page and "<script>" not in page


def test_estimator_has_scikit_learn_signs(client, api):
    job_count = count_jobs(api)
    matrix = make_subspace_matrix(300, outliers=9)
    detector = clone(rgraph.OutlierDetector(client=client))
    labels = make_pipeline(FunctionTransformer(), detector).fit_predict(matrix[:-3])
    assert is_outlier_detector(detector) and labels.tolist() == [1] * 291 + [-1] * 6
    scores = detector.score_samples(matrix)
    assert scores[-9:].max() < detector.offset_ < scores[:-9].min() <= 0
    with pytest.raises(ValueError, match="expecting 20 features"):
        detector.predict(matrix[:, :5])

    api.request("DELETE", "/v1/jobs/" + api.get("/v1/jobs").json["jobs"][0]["id"])
    assert detector.predict(matrix[-1:]).tolist() == [-1]
    saved = pickle.dumps(detector)
    del detector
    gc.collect()
    assert count_jobs(api) == job_count and KEY.encode() not in saved
    assert pickle.loads(saved).score_samples(matrix).tolist() == scores.tolist()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_client_runs_job(client, tmp_path, source):
    def run_command(*command, **environment):
        return subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True,
                              stdout=subprocess.PIPE, text=True).stdout

    shutil.copytree(ROOT / "api/python", tmp_path / "clone/api/python")
    if source == "wheel":
        run_command(sys.executable, "-m", "flit_core.wheel", "--outdir", ".", "clone/api/python")
        requirement, = tmp_path.glob("*.whl")
    else:
        run_command("sh", "-ec", "cd clone; git init -q; git add .; "
                    "git -c user.name=Test -c user.email=test@example.com commit -qm Client")
        requirement = f"git+file://{tmp_path}/clone#subdirectory=api/python"
    run_command(sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps",
                "--no-build-isolation", "--no-compile", "--target", "site", requirement)
    (tmp_path / "orders.csv").write_text(encode_csv(make_faulty_orders()))
    output = run_command(sys.executable, "-c", """if True:
        import rgraph
        job = rgraph.Client().detect("orders.csv")
        print(rgraph.__path__[0], job.scores["score"].idxmax(), "rgraph", rgraph.__version__)
        """, PYTHONPATH=str(tmp_path / "site"))
    version = run_command(BINARY.with_name("rgraph"), "--version")
    assert output == f"{tmp_path}/site/rgraph 7 {version}"
    assert (tmp_path / "site/rgraph/py.typed").exists()
