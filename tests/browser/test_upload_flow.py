"""The upload flow, from file selection to a finished job."""

import gzip
import io
import os

import numpy as np
import pyarrow.csv
from selenium.webdriver import Keys

from browser.examples import make_orders_csv, make_table_csv
from browser.gateway import PREFIX, Gateway
from support.client import wait_until
from support.columnar import create_workbook, encode_parquet, encode_workbook
from support.data import encode_npy
from support.images import encode_image, encode_zip, make_image, write_files


def list_datasets(server):
    return server.api.get("/v1/datasets").json["datasets"]


def test_form_state_survives_reload(page, start_server):
    server = start_server()
    page.open(server)
    page.choose_file("orders.csv", make_orders_csv())
    page.wait_for_text("orders.csv", "Find outliers")
    schema = server.api.get(f"/v1/datasets/{list_datasets(server)[0]['id']}").json["schema"]
    assert page.run_script("return [...document.querySelectorAll('.columns select')]"
                           ".map(({value}) => value)") == [column["type"] for column in schema]
    assert page.get_texts(".columns .role span") == ["Id", *["Feature"] * 5, "Left out"]
    page.wait_for_text(schema[-1]["reason"], "1 missing")

    page.click("Use fee")
    page.click("How the job runs")
    page.fill_field("alpha", "0.5", Keys.ENTER)
    page.wait_for_text("“Alpha” must be")
    page.fill_field("alpha", "5")
    page.fill_field("merge_duplicates", "Keep")
    page.fill_field("clusters", "Auto")
    page.fill_field("contamination", "500", Keys.ENTER)
    page.wait_for_text("“Share to flag” must be a percentage")
    page.fill_field("contamination", "5")
    page.driver.refresh()
    page.click("Find outliers")
    page.wait_for_text("15 of 300 rows flagged", "2 columns left out")
    job = server.api.wait_for_job(page.get_job_id())
    requested = {"alpha": 5, "merge_duplicates": False, "clusters": "auto",
                 "ignore_columns": ["fee"]}
    assert job["params"].items() >= requested.items()
    assert len(list_datasets(server)) == 1 and "fee" in page.get_texts(".ranking thead th")

    page.find_element("summary").click()
    page.wait_for_text("Alpha 5", "Copies Keep them apart", "fee – switched off",
                       schema[-1]["reason"])
    page.click("Change settings")
    page.click("Find outliers")
    page.wait_for_text("15 of 300 rows flagged")
    assert server.api.wait_for_job(page.get_job_id())["params"] == job["params"]

    page.click("Change settings")
    page.fill_field("method", "l1")
    assert (page.get_field_value("alpha"), page.get_field_value("contamination")) == ("", "5")
    page.fill_field("contamination", "1", Keys.ENTER)
    page.wait_for_text(" 3 of 300 rows flagged")


def test_reparsing_keeps_form_state_and_datasets_in_use(page, start_server):
    server = start_server()
    page.open(server)
    page.choose_file("orders.csv", make_orders_csv())
    page.click("Use price")
    page.click("How the job runs")
    page.fill_field("steps", "500")
    page.click("Use currency")  # ignored at upload, so enabling it requires reparsing
    page.wait_for_text("Read the file again")
    page.click("Use currency")
    page.wait_for_text("Find outliers")
    page.find_element("[aria-label='Type of quantity']").send_keys("Category")
    page.click("Read the file again")
    page.wait_for_text("8 levels", "Find outliers")
    [first] = list_datasets(server)  # the unused first upload was deleted
    assert first["options"]["column_types"] == "quantity:category"

    canceled = server.api.submit_job(first["id"], steps=10_000, alpha="exact")["id"]
    server.api.post(f"/v1/jobs/{canceled}/cancel")
    page.click("How the file is read")
    page.fill_field("missing", "Skip")
    page.driver.refresh()
    page.wait_for_text("Choose the file again")
    page.choose_file("orders.csv", make_orders_csv())
    page.wait_for_text("Skipped 1 row with missing values")
    page.click("Find outliers")
    page.wait_for_text("of 299 rows flagged", "1 row skipped")
    params = server.api.wait_for_job(page.get_job_id())["params"]
    assert (params["steps"], params["ignore_columns"]) == (500, ["price"])
    assert first["id"] in [dataset["id"] for dataset in list_datasets(server)]

    page.fill_field("find", "1005", Keys.ENTER)
    page.click("1005")
    page.wait_for_text("has no score")

    page.click("Close")
    page.click("Change settings")
    page.click("Use fee")  # the only column with a missing value
    page.click("Find outliers")
    page.wait_for_text("of 300 rows flagged")
    assert "skipped" not in page.get_texts("main > details")[0].lower()


def test_upload_error_uses_dashboard_labels_and_offers_option(page, server):
    page.open(server)
    page.choose_file("cut.npy", encode_npy(np.eye(9))[:-5])
    page.wait_for_text("The file cannot be read", "truncated")
    assert not {"body", "curl"} & set(page.get_text().split())

    page.click("Choose another file")
    page.choose_file("header.csv", "a,b,c\n")
    page.wait_for_text("The data has no rows")
    assert "curl" not in page.get_text()

    page.click("Choose another file")
    page.choose_file("latin.csv", make_orders_csv().replace("north", "nörth").encode("latin1"))
    page.wait_for_text("“Text encoding: windows-1252”")
    assert "Separator" not in page.get_text()  # only the option in the error is displayed
    page.fill_field("charset", "windows-1252", Keys.ENTER)
    page.wait_for_text("Find outliers", "Rows 300")


def test_sheet_can_be_selected(page, server):
    rows = [["a", "b"], [1, 5], [4, 2], [9, 7]]
    page.open(server)
    page.choose_file("book.xlsx", encode_workbook(
        create_workbook(Cover=[["Report"]], Short=rows, Long=[*rows, [3, 3]])))
    page.wait_for_text("The file cannot be read", "Cover")
    page.fill_field("sheet", "Short", Keys.ENTER)
    page.wait_for_text("Find outliers", "Rows 3")
    assert page.get_texts("[name=sheet] option") == ["Cover", "Short", "Long"]
    page.fill_field("sheet", "Long")
    page.click("Read the file again")
    page.wait_for_text("Rows 4")


def test_dropped_file_is_a_new_upload_and_keeps_open_dataset(page, server, api):
    path = page.directory / "dropped.csv.gz"
    path.write_bytes(gzip.compress(make_orders_csv(rows=120).encode()))
    page.open(server)
    page.choose_file("orders.csv", make_orders_csv())
    page.click("How the file is read")
    page.fill_field("missing", "Skip")
    open_dataset = page.get_url_fragment().partition("?")[0]
    page.drop_files(path)
    page.wait_for_text("dropped.csv.gz", "Rows 120")
    assert "missing" not in api.get(f"/v1{page.get_url_fragment()}").json["options"]
    api.get(f"/v1{open_dataset}").expect_status(200)


def test_columns_of_one_name_are_switched_off_separately(page, server, api):
    table = make_orders_csv().replace("price", "amount").replace("fee", "amount")
    page.open(server, f"#/datasets/{api.upload_dataset(table)['id']}")
    for name in ("shop", "quantity", "total", "amount (column 3)", "amount (column 5)"):
        page.click(f"Use {name}")
    page.click("Find outliers")
    page.wait_for_text("Every column is switched off")
    for name in ("shop", "quantity", "total", "amount (column 5)"):
        page.click(f"Use {name}")
    page.click("Find outliers")
    page.wait_for_text("Features 4", "is -999")

    job = api.wait_for_job(page.get_job_id())
    model = api.publish_model(job["id"], "amounts")
    assert job["params"]["ignore_columns"] == model["ignore_columns"] == ["3"]
    assert "amount (column 3) – switched off" in page.get_texts(".settings li")


def test_directory_gives_dataset_of_its_zip_and_can_be_embedded(page, start_server):
    server = start_server(threads=1, embedding_model=None)
    kinds = {"a.jfif": "JPEG", "b.webp": "WEBP", "c.jpe": "JPEG", "no-extension": "PNG"}
    files = {f"set/{number}{name}": encode_image(make_image(number), kind)
             for name, kind in kinds.items() for number in range(25)} | {"set/notes.txt": b"text"}
    write_files(page.directory, files)
    page.open(server)
    page.wait_for_text("Drop a file or a folder")
    page.drop_files(page.directory / "set")
    page.wait_for_text("Images 100", "Skipped 1 file: set/notes.txt")
    zipped = server.api.upload_dataset(encode_zip(dict(sorted(files.items()))))
    dropped_rows, zipped_rows = (
        server.api.get(f"/v1{path}/rows", rows="0,1,2,3").json["rows"]
        for path in (page.get_url_fragment(), f"/datasets/{zipped['id']}"))
    assert dropped_rows == zipped_rows

    page.click("How the job runs")
    page.fill_field("features", "Embeddings")
    page.click("Find outliers")
    page.wait_for_text("Embedding the images", "compared by embeddings")
    page.click("Cancel")


def test_job_is_repeated_on_new_parquet_file_with_its_reviews(page, server, api):
    def encode_orders(row_count):
        orders = pyarrow.csv.read_csv(io.BytesIO(make_orders_csv(row_count).encode()))
        return encode_parquet(orders.append_column("part", [["train", "test"] * (row_count // 2)]))

    page.open(server)
    page.choose_file("week1.parquet", encode_orders(200))
    page.fill_field("split_column", "part")
    page.click("Read the file again")
    page.wait_until(lambda: page.get_texts(".columns .role span")[-1:] == ["Split"])
    page.click("Use shop")
    page.click("Find outliers")
    page.wait_for_text("of 200 rows flagged")
    first_job = page.get_job_id()
    api.request("PATCH", f"/v1/jobs/{first_job}/reviews", json={
        "reviews": [{"id": "1040", "outlier": False}, {"id": "1199", "outlier": True}]})

    page.choose_file("week2.parquet", encode_orders(100))  # the picker of Repeat on new data
    assert page.get_field_value("reviews_from") == first_job
    assert page.get_field_value("split_column") == "part"
    page.click("Find outliers")
    page.wait_for_text("The job carried over 1 of 2 reviews", "with earlier reviews", "Features 4")
    [review] = api.get(f"/v1/jobs/{page.get_job_id()}/reviews").json["reviews"]
    assert (review["id"], review["outlier"]) == ("1040", False)


def test_file_modified_on_disk_reports_client_side_error(page, server):
    page.open(server)
    path = page.choose_file("orders.csv", make_orders_csv())
    page.fill_field("label_column", "shop")
    path.write_text(make_orders_csv(rows=200))
    os.utime(path, (0, 1))
    page.click("Read the file again")
    page.wait_for_text("The file cannot be opened", "Choose it again")


def test_wide_rows_are_previewed(page, server, api):
    dataset = api.upload_dataset(np.eye(4, 300_000, dtype=np.uint8))
    page.open(server, f"#/datasets/{dataset['id']}")
    page.wait_for_text("Find outliers", "Row 2 0 0 1 0")


def test_oversized_file_is_not_sent(page, start_server):
    page.open(start_server(max_body_bytes=10 * 1024))
    page.choose_file("large.csv", make_table_csv())
    page.wait_for_text("The file is too large", "takes up to 10 KiB")
    assert not [name for name, _ in page.get_requests() if "name=large.csv" in name]


def test_upload_shows_eta_and_can_be_canceled(page, start_server):
    server = start_server()
    page.open(server)
    page.wait_for_text("Drop a file or a folder")
    page.driver.set_network_conditions(latency=0, download_throughput=-1, upload_throughput=50_000)
    try:
        page.choose_file("slow.csv", "1,2,3\n" * 2_000_000)
        page.wait_for_text("Uploading", " left")
        page.click("Cancel")
        page.wait_for_text("Drop a file or a folder")
    finally:
        page.driver.delete_network_conditions()
    assert list_datasets(server) == []


def test_gateway_supports_bare_prefix_and_late_cancel(page, start_server):
    server = start_server()
    with Gateway(server) as gateway:
        page.open(gateway, PREFIX[1:] + "#/?jobs=20")
        page.wait_for_text("Drop a file or a folder")
        assert page.driver.current_url == f"{gateway.url}{PREFIX}/#/?jobs=20"

        gateway.forwarding_enabled.clear()
        page.choose_file("parts.csv", make_table_csv())
        page.wait_for_text("Reading the file")
        page.click("Cancel")
        page.wait_for_text("Drop a file or a folder")
        gateway.forwarding_enabled.set()
        wait_until(lambda: ("DELETE", 204) in gateway.forwarded_requests)
        assert ("POST", 201) in gateway.forwarded_requests and list_datasets(server) == []
    page.get_console_errors()  # discards the errors from the URL without a slash
