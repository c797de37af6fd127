"""Each console session in the manual prints the documented output."""

import re

import pytest

from support.images import make_labelled_files, write_files
from support.manual import find_code_blocks, run_code_block
from support.orders import encode_csv, make_orders


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = make_orders(1000)
    records[417].update(quantity=2, price=10.5, total=210.0)
    records[702]["weight"] = 950.5
    records[260]["day"] = "2024-13-02"
    records[88]["city"] = "Lyno"
    records[999] = {**records[31], "order": "A-0-01000"}
    stuck = [{**record, "weight": 50} for record in make_orders(100, seed=1)]
    for name, rows in [("orders", records), ("beer_awards", records),
                       ("reference", make_orders(999)), ("new", stuck)]:
        (tmp_path / f"{name}.csv").write_text(encode_csv(rows))
    write_files(tmp_path / "hymenoptera_data", make_labelled_files())


def mask_scores(text):
    return re.sub(r" 0\.\d{3} ", " SCORE ", text)


def find_table_header(text):
    return re.search(r"^.* score .* reason$", text, re.MULTILINE)[0].split()


@pytest.mark.parametrize("page", ["docs/cli.md", "docs/models.md"])
def test_commands_print_documented_output(server, page):
    session, = find_code_blocks(page, "console")
    commands = "".join(f"{command} || test $? = 3\n"
                       for command in re.findall(r"^\$ (.*)", session, re.MULTILINE))
    expected = re.sub(r"^\$ .*\n", "", session, flags=re.MULTILINE)
    assert mask_scores(run_code_block("sh", commands, server)) == mask_scores(expected)


@pytest.mark.parametrize(("index", "reason"), [
    (0, "total is 210, where"), (1, 'the image is labelled "bolt"')])
def test_readme_commands_find_planted_errors(server, index, reason):
    """The README's public data are not in the repository, so generated files have their names."""
    session = find_code_blocks("README.md", "console")[index]
    output = run_code_block("sh", re.match(r"\$ (.*)", session)[1], server)
    assert reason in output
    assert set(find_table_header(session)) <= set(find_table_header(output))


def test_python_example_prints_reasons(server):
    code, = find_code_blocks("README.md", "python")
    assert "total is 210, where" in run_code_block("python", code, server)
