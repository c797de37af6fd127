"""An image directory's wrong labels, issues, duplicates and clusters."""

from browser.examples import write_image_directory

NAMES = ".ranking .tile > .name"


def test_dropped_directory_shows_label_results_and_files_to_fix(page, server, api):
    paths = [f"stripes/{path}" for path in write_image_directory(page.directory / "stripes")]
    page.open(server)
    page.wait_for_text("Drop a file or a folder")
    page.drop_files(page.directory / "stripes")
    page.wait_for_text(f"Images {len(paths)}", "Classes 2", "Skipped 1 file")
    page.click("How the job runs")
    page.fill_field("clusters", "2")
    page.click("Find outliers")

    page.click("down → across 1")
    page.wait_until(lambda: "group=" in page.get_url_fragment())
    assert page.get_texts(NAMES) == ["stripes/down/07.png"]
    assert (page.get_texts(".tile s"),
            page.get_texts(".tile strong .name")) == (["down"], ["across"])
    page.find_element(".tile").click()
    page.wait_for_text("Represented by")
    assert "across" in page.get_texts("dialog .tile .labels")
    page.driver.back()

    job = api.wait_for_job(page.get_job_id())
    assert sorted(api.get_column(job["id"], "id")) == paths
    page.click(f"Image issues {api.get_scores(job['id'], issue='any')['total']}")
    page.click("Blank 1")
    page.wait_until(lambda: page.get_texts(NAMES) == ["stripes/across/51.png"])

    page.click(f"Copies {job['result']['duplicates']}")
    page.wait_for_text("stripes/across/03.png Original across stripes/across/50.png Copy")

    page.click("Clusters 2")
    page.click(f"Cluster 1 {job['result']['cluster_sizes'][1]}")
    page.driver.refresh()
    members = api.get_scores(job["id"], cluster=1, limit=3)["rows"]
    page.wait_until(lambda: page.get_texts(NAMES)[:3] == [row["id"] for row in members])

    page.click("Download all files to fix")
    to_fix = {row["id"]: row for row in page.read_downloaded_rows("stripes-to-fix.csv")}
    assert len(to_fix) == job["result"]["to_fix"]
    assert to_fix["stripes/down/07.png"]["suggested_label"] == "across"
    assert {"stripes/across/50.png", "stripes/across/51.png"} <= set(to_fix)


def test_directory_without_images_is_rejected(page, server):
    (page.directory / "notes").mkdir()
    (page.directory / "notes/a.csv").write_text("1,2\n")
    page.open(server)
    page.wait_for_text("Drop a file or a folder")
    page.drop_files(page.directory / "notes")
    page.wait_for_text("or directory is not a set of PNG")
