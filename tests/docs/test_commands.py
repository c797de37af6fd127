"""Runs the manual's recipes."""

import csv
import json
import re

import numpy as np
import pytest

from support.data import make_subspace_matrix
from support.images import make_labelled_files, write_files
from support.manual import find_code_blocks, run_code_block
from support.metrics import get_metrics
from support.orders import encode_csv, make_faulty_orders, make_orders

PLANTED = {f"part-{row}" for row in range(114, 120)}


@pytest.fixture
def run_recipe(tmp_path, monkeypatch):
    """Runs a code block in a directory that contains the recipes' input files."""
    monkeypatch.chdir(tmp_path)
    with open("data.csv", "w", newline="") as file:
        csv.writer(file).writerows([["id", *(f"sensor{column}" for column in range(20))], *(
            [f"part-{n}", *row] for n, row in enumerate(make_subspace_matrix()))])
    return run_code_block


@pytest.mark.parametrize("recipe", find_code_blocks("docs/api.md", "sh"),
                         ids=lambda code: code[:11])
def test_shell_recipe_finds_planted_row(run_recipe, server, recipe):
    output = run_recipe("sh", recipe, server)
    assert re.search(r"part-\d+", output)[0] in PLANTED


def test_python_recipes_find_outliers_and_clean_up(run_recipe, start_server, tmp_path):
    server = start_server()
    (tmp_path / "orders.csv").write_text(encode_csv(make_faulty_orders()))
    (tmp_path / "new.csv").write_text(encode_csv(make_orders(50, seed=1)))
    np.save("embeddings.npy", make_subspace_matrix(300, outliers=1))
    output = run_recipe("python", "".join(find_code_blocks("docs/python.md", "python")), server)
    assert re.search(r"total is 210.*\nTrue \[\]\n\[.*299\] 299\n$", output, re.DOTALL)
    assert server.api.get("/v1/datasets").json["datasets"] == []


def test_fetch_recipe_finds_outlier(run_recipe, server):
    recipe, = find_code_blocks("docs/api.md", "js")
    assert "row: 50," in run_recipe("js", recipe, server)


@pytest.fixture
def model_file(run_recipe, server, tmp_path):
    (tmp_path / "reference.csv").write_text(encode_csv(make_orders()))
    run_recipe("sh", "rgraph fit reference.csv --output orders.rgraph", server)


@pytest.mark.usefixtures("model_file")
def test_pipeline_recipe_accepts_only_a_clean_batch(run_recipe, server, tmp_path):
    recipe, _ = find_code_blocks("docs/models.md", "sh")
    new = make_orders(100, seed=9)
    (tmp_path / "new.csv").write_text(encode_csv([{**record, "weight": 50} for record in new]))
    assert "weight is 50 in 100% of the rows" in run_recipe("sh", recipe, server, succeeds=False)
    assert not (tmp_path / "accepted.csv").exists()
    (tmp_path / "new.csv").write_text(encode_csv([*new[1:], {**new[0], "weight": 950.5}]))
    run_recipe("sh", recipe, server, succeeds=False)
    assert "weight is 950.5, far above" in (tmp_path / "flagged.csv").read_text()
    (tmp_path / "new.csv").write_text(encode_csv(new))
    run_recipe("sh", recipe, server)
    assert (tmp_path / "accepted.csv").exists()


@pytest.mark.usefixtures("model_file")
def test_model_recipes(run_recipe, start_server, tmp_path):
    server = start_server()
    _, recipe = find_code_blocks("docs/models.md", "sh")
    (tmp_path / "new.csv").write_text(encode_csv(make_orders(100, seed=9)))
    for version in ("1", "2"):
        assert run_recipe("sh", recipe, server).split()[-3:] == [version, "true", "1"]
    rules, = find_code_blocks("docs/models.md", "yaml")
    assert set(re.findall(r"rgraph_\w+", rules)) <= {
        name.partition("{")[0] for name in get_metrics(server.api)}


def test_review_recipe_lists_only_unreviewed_rows(run_recipe, server, tmp_path):
    (tmp_path / "orders.csv").write_text(encode_csv(make_orders(100)))
    recipe, = find_code_blocks("docs/reviews.md", "sh")
    output = run_recipe("sh", recipe, server)
    page = json.loads(output[output.index('{"total"'):])
    assert (page["total"], len(page["rows"])) == (97, 10)


def test_cells_recipe_lists_and_corrects_a_misspelling(run_recipe, server, tmp_path):
    records = make_orders()
    row = next(record for record in records if record["city"] == "Oslo")
    expected = encode_csv(records).splitlines()
    row["city"] = "Olso"
    (tmp_path / "orders.csv").write_text(encode_csv(records))
    recipe, = find_code_blocks("docs/cells.md", "sh")
    run_recipe("sh", recipe, server)
    with open("cells.csv") as file:
        assert [(cell["id"], cell["suggested"]) for cell in csv.DictReader(file)] == [
            (row["order"], "Oslo")]
    assert (tmp_path / "corrected.csv").read_text().splitlines() == expected


def test_image_directory_recipe_lists_files_to_fix(run_recipe, server, tmp_path):
    write_files(tmp_path / "train", make_labelled_files())
    recipe, = find_code_blocks("docs/labels.md", "sh")
    run_recipe("sh", recipe, server)
    with open("to-fix.csv") as file:
        first = next(csv.DictReader(file))
    assert (first["id"], first["suggested_label"]) == ("bolt/2.png", "screw")
