"""The job list, and deleting jobs."""

from selenium.webdriver import ActionChains, Keys

from browser.examples import make_table_csv
from support.jobs import start_endless_job

JOB_SELECTOR = "[aria-label=Jobs] a"


def list_ids(api, kind):
    return [entry["id"] for entry in api.get(f"/v1/{kind}").json[kind]]


def test_job_list_keeps_scroll_position_and_distinguishes_long_names(page, start_server):
    server = start_server()
    names = [f"{'export-' * 9}{number:02}{'-final' * 9}" for number in range(12)]
    for name in names:
        server.api.post("/v1/detect", make_table_csv(), name=name)
    page.open(server)
    page.click("Show older")
    page.wait_until(lambda: len(set(page.get_texts(JOB_SELECTOR))) == len(names))

    oldest = page.find_element("[aria-label=Jobs] tr:last-child a")
    page.run_script("arguments[0].scrollIntoView()", oldest)
    position = page.run_script("return scrollY")
    oldest.click()
    page.wait_for_text(names[0], "rows flagged")
    page.driver.back()
    page.wait_until(lambda: len(page.get_texts(JOB_SELECTOR)) == len(names))
    assert page.run_script("return scrollY") == position > 0


def test_job_list_tracks_status_and_canceled_job_can_rerun(page, start_server):
    server = start_server(threads=1)
    api = server.api
    job = start_endless_job(api)["id"]
    page.open(server)
    page.wait_for_text("running")
    canceled = api.post(f"/v1/jobs/{job}/cancel").json
    page.wait_for_text("canceled")

    page.find_element(JOB_SELECTOR).click()
    page.click("Run again")
    page.click("Cancel")
    page.wait_for_text("This job was canceled")
    assert page.get_job_id() != job and api.wait_for_job(
        page.get_job_id())["params"] == canceled["params"]

    api.delete(f"/v1/datasets/{canceled['dataset']}").expect_status(204)
    page.driver.refresh()
    page.wait_for_text("This job was canceled", "Its data has been deleted", "Run again")
    page.choose_file("parts.csv", make_table_csv())
    page.wait_for_text("Find outliers")
    assert page.get_field_value("alpha") == "exact"


def test_double_enter_or_click_does_not_confirm_deletion(page, server, api, table_job):
    page.open_job(server, table_job)
    page.run_script("shortenedTimeouts.max = 0")
    delete = page.find_element("header .actions > button:last-child")
    delete.send_keys(Keys.ENTER)
    assert page.get_focused_label() == "Cancel"
    page.press_keys(Keys.ENTER)
    page.wait_until(lambda: not page.get_texts("dialog"))

    assert page.run_script("arguments[0].click(); document.querySelector('.danger').click();"
                           "return document.querySelector('dialog').open", delete)
    page.click("Cancel")
    ActionChains(page.driver).double_click(delete).perform()
    page.wait_for_text("Delete this job?")
    api.get(f"/v1/jobs/{table_job['id']}").expect_status(200)


def test_job_deletion_keeps_dataset_by_default_and_links_dependent_jobs(page, start_server):
    server = start_server()
    api = server.api
    dataset = api.upload_dataset(make_table_csv(), name="parts.csv")["id"]
    first, second = (api.wait_for_job(api.submit_job(dataset)["id"]) for _ in range(2))

    page.open_job(server, first)
    page.click("Delete")
    page.click("Delete")
    page.wait_for_text("Uploaded data")
    assert (list_ids(api, "jobs"), list_ids(api, "datasets")) == ([second["id"]], [dataset])

    page.find_element("[aria-label='Uploaded data'] button").click()
    page.wait_for_text("This data is in use")
    page.find_element("dialog a").click()
    page.wait_for_text("rows flagged")
    assert page.get_job_id() == second["id"]

    page.click("Delete")
    page.find_element("[type=checkbox]").click()
    page.click("Delete")
    page.wait_for_text("Drop a file or a folder")
    assert list_ids(api, "jobs") == list_ids(api, "datasets") == []
