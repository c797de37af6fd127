"""The histogram, the ranking and the row explanation match the API's replies."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from browser.examples import COLS, COLUMNS, KEY, ROWS, make_images, make_table_csv
from support.data import make_subspace_matrix

ROW_SELECTOR = ".ranking .record th a"
FLAGGED_ROW_SELECTOR = ".ranking .record.flagged th a"


def get_ranked_ids(api, job, **options):
    return [row["id"] for row in api.get_scores(job["id"], sort="score", **options)["rows"]]


def get_threshold(page):
    return float(page.find_element("[type=range]").get_property("value"))


def test_dragging_threshold_updates_count_list_and_url(page, server, api, table_job):
    page.open_job(server, table_job)
    ranking = get_ranked_ids(api, table_job)
    assert (page.get_texts(ROW_SELECTOR),
            page.get_texts(FLAGGED_ROW_SELECTOR)) == (ranking[:20], ranking[:6])

    chart = page.find_element(".chart")
    target = np.median(api.get_column(table_job["id"]))
    ActionChains(
        page.driver).click_and_hold(page.find_element(".handle")).move_to_element_with_offset(
            chart, round((target - 0.5) * chart.size["width"]), 0).release().perform()
    assert get_threshold(page) == pytest.approx(target, abs=0.01)
    flagged = get_ranked_ids(api, table_job, threshold=get_threshold(page), outliers_only=True)
    page.wait_for_text(f"{len(flagged)} of {ROWS} rows flagged")
    page.wait_until(
        lambda: page.get_texts(FLAGGED_ROW_SELECTOR) == ranking[:20])  # top rows stay visible
    page.click("At the threshold")
    page.wait_until(lambda: page.get_texts(FLAGGED_ROW_SELECTOR) == flagged[-10:])
    assert page.get_texts(ROW_SELECTOR) == ranking[len(flagged) - 10:len(flagged) + 10]

    page.driver.refresh()
    page.wait_for_text(f"{len(flagged)} of {ROWS} rows flagged")
    page.click("Reset")
    page.wait_for_text(f"6 of {ROWS} rows flagged")


def test_threshold_fields_match_flagged_rows(page, server, api):
    job = api.run_job(make_subspace_matrix(2000, 8, outliers=20, dimension=2))
    page.open_job(server, job, "?top=1000")
    displayed = page.get_field_value("threshold")
    assert api.get_scores(job["id"], threshold=displayed, outliers_only=True,
                          limit=0)["total"] == 1000
    for text, flagged in [("5%", 100), ("Auto", job["result"]["outliers"])]:
        page.fill_field("top", text, Keys.ENTER)
        page.wait_until(lambda: page.get_texts(".summary strong") == [str(flagged)])
    assert sum(size for name, size in page.get_requests() if "/v1/" in name) < 60_000


def test_ranking_offset_survives_reload_and_row_dialog(page, server, api, table_job):
    page.open_job(server, table_job)
    ranking = get_ranked_ids(api, table_job)
    for label, first in [("Next", 20), ("Most typical", 100), ("Previous", 80)]:
        page.click(label)
        page.wait_for_text(f"{first + 1} to {first + 20} of {ROWS}")
        assert page.get_texts(ROW_SELECTOR) == ranking[first:first + 20]

    page.driver.refresh()
    for close_row in (page.driver.back, lambda: page.click("Close")):
        page.click(ranking[85])
        page.wait_for_text("Rank 86 of")
        page.click("Next")
        page.wait_for_text("Rank 87 of")
        close_row()
        page.wait_for_text(f"81 to 100 of {ROWS}")
        page.wait_until(lambda: page.get_url_fragment().endswith("?from=80"))
    page.driver.back()
    page.wait_for_text(f"101 to 120 of {ROWS}")

    page.click(ranking[100])
    page.wait_for_text("Rank 101 of")
    page.click("Previous")  # the list paginates with the open row
    page.wait_for_text("Rank 100 of")
    page.click("Close")
    page.wait_for_text(f"81 to 100 of {ROWS}")


def test_download_uses_latest_typed_count(page, server, api, orders_job):
    page.open_job(server, orders_job)
    page.fill_field("top", "20")
    page.click("Download flagged rows")
    saved = page.read_downloaded_rows("orders-flagged.csv")
    top_ranked = api.get_scores(orders_job["id"], sort="score", explain=True, limit=20,
                                contamination=20.5 / 300)["rows"]
    assert [(row["id"], row["reason"]) for row in saved] == [
        (row["id"], row["reason"]) for row in top_ranked]
    assert "-999" in [row["fee"] for row in saved]

    page.click("Download all scores")
    flags = [row["outlier"] for row in page.read_downloaded_rows("orders-scores.csv")]
    assert (len(flags), flags.count("true")) == (300, 20)


def test_id_search_highlights_wrong_cell(page, server, api, orders_job):
    page.open_job(server, orders_job)
    page.fill_field("find", "1077", Keys.ENTER)
    page.wait_until(lambda: page.get_texts(ROW_SELECTOR) == ["1077"])
    explanation = api.get(f"/v1/jobs/{orders_job['id']}/rows/77").json
    assert (page.get_texts(".record mark"),
            page.get_texts(".reason")) == (["-999"], [explanation["reason"]])
    page.click("1077")
    page.wait_for_text("Row number 77 (from 0)", explanation["reason"])
    assert page.run_script(
        "return [...document.querySelectorAll('dialog .scroll')]"
        ".every((box) => box.scrollWidth <= box.clientWidth)"), "a table is cut off"

    page.click("Close")
    page.fill_field("find", "1005", Keys.ENTER)
    page.wait_for_text("missing")
    page.fill_field("find", "A-1", Keys.ENTER)
    page.wait_for_text("No id in this list holds “A-1”")


def test_row_dialog_shows_explanation(page, server, api, table_job):
    top = next(row for row in table_job["result"]["top"] if row["reason_column"])
    explanation = api.get(f"/v1/jobs/{table_job['id']}/rows/{top['row']}").json
    top_ranked, nearest = explanation["deviations"][0], explanation["represented_by"][0]
    page.open_job(server, table_job)
    page.click(top["id"])
    page.wait_for_text("Flagged Score", f"Rank {top['rank']} of {ROWS}",
                       f"{top_ranked['name']} {top_ranked['value']:g}")
    assert "No cluster: the job flagged it" in page.get_text()
    displayed = [float(text.replace("−", "-")) for text in page.get_texts(".evidence dd")]
    assert displayed == pytest.approx(list(explanation["evidence"].values()), abs=0.051)
    assert all(page.get_texts(".evidence small")), "a kind of evidence has no description"

    row_values, neighbour_values = (
        api.get(f"/v1/datasets/{table_job['dataset']}/rows/{row['row']}").json["values"]
        for row in (top, nearest))
    weight = f"{nearest['weight']:+.3f}".replace("-", "−")
    listed = page.get_texts("[aria-label='Represented by'] tr:nth-child(2) > *")
    assert listed[:2] == [nearest["id"],
                          weight] and f"{neighbour_values[top_ranked['column']]:g}" in listed
    page.click("All values")
    page.wait_for_text(f"{COLUMNS[-1]} {row_values[-1]:g}")
    page.click(nearest["id"])
    page.wait_until(lambda: page.get_texts("#row-title") == [nearest["id"]])


def test_small_deviation_on_large_offset_keeps_precision(page, server, api):
    matrix = 5000 + make_subspace_matrix(ROWS, COLS, outliers=0) / 1000
    matrix[7, 3] += 0.004
    page.open_job(server, api.run_job(matrix), "?row=7")
    page.wait_for_text("Cells that deviate")
    value, expected = map(float, page.get_texts("[aria-label='Cells that deviate'] td.number")[:2])
    assert value == pytest.approx(matrix[7, 3], abs=1e-4) and value - expected > 0.001


def test_deep_link_opens_row_with_duplicates_and_cluster(page, server, api, table_job):
    cluster = api.get_scores(table_job["id"])["rows"][1]["cluster"]
    page.open_job(server, table_job, "?row=1")
    page.wait_for_text("part-1", "Not flagged", f"Cluster {cluster}", "Copies (1)", "part-0")


@pytest.mark.parametrize("channels", [(), (3,)], ids=["grey", "colour"])
def test_gallery_renders_row_pixels(page, server, api, channels):
    image_arrays = make_images(*channels)
    job = api.run_job(image_arrays)
    page.open_job(server, job)
    drawn = page.run_script(
        "return [...document.querySelectorAll('.gallery canvas')].map((canvas) =>"
        "  [...canvas.getContext('2d').getImageData(0, 0, 4, 6).data])")
    order = api.get_column(job["id"], "row", sort="score", limit=36)
    expected = image_arrays[order].reshape(36, 6, 4, -1)
    assert (np.reshape(drawn, (36, 6, 4, 4))[..., :3] == expected).all()

    page.fill_field("top", "1", Keys.ENTER)
    page.wait_until(lambda: len(page.get_texts(".gallery .flagged")) == 1)
    page.find_element(".tile").click()
    page.wait_for_text(f"Row {order[0]}", "Pixels that deviate most", "Represented by")


def test_curl_commands_reproduce_job_with_changed_threshold(page, start_server):
    server = start_server(api_keys=f"ada:{KEY}")
    api = server.create_client(KEY)
    name = "it's $(echo) `a` \"file\" & more.csv"
    (page.directory / name).write_text(make_table_csv())
    dataset = api.upload_dataset(make_table_csv(), name=name, ignore_columns=",".join(COLUMNS[:2]))
    job = api.wait_for_job(
        api.submit_job(dataset["id"], alpha=4, ignore_columns=[COLUMNS[2]])["id"])

    page.open(server, f"#/jobs/{job['id']}")
    page.sign_in(KEY)
    page.fill_field("top", "20")
    page.click("Repeat with curl")
    page.send_devtools_command("Browser.grantPermissions",
                               permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    page.click("Copy")
    page.wait_for_text("Copied")
    from_file, from_store, download = page.get_texts("pre")
    assert page.run_script("return navigator.clipboard.readText()") == from_file

    def run_command(command):
        assert KEY not in command
        return subprocess.check_output(command, shell=True, cwd=page.directory, text=True,
                                       env={**os.environ, "API_KEY": KEY})

    flagged = get_ranked_ids(api, job, limit=20)
    for command in (from_file, from_store):
        repeated_job = api.wait_for_job(json.loads(run_command(command))["id"])
        assert repeated_job["params"]["alpha"] == 4
        assert get_ranked_ids(api, repeated_job, outliers_only=True) == flagged
    assert [row["id"] for row in csv.DictReader(run_command(download).splitlines())] == flagged
