"""The dashboard reports every failure, and never displays stale state."""

import signal

from selenium.webdriver import Keys

from browser.examples import KEY, OTHER_KEY, ROWS, make_table_csv
from support.data import make_noise
from support.jobs import start_endless_job

UNAVAILABLE_MESSAGE = "The service did not answer"


def test_outage_is_reported_and_pending_action_resumes(page, start_server):
    server = start_server()
    page.open_job(server, server.api.run_job(make_table_csv(), contamination=0.05))
    threshold = page.find_element("[type=range]").get_property("value")

    def run_while_stopped(step, *expected_phrases):
        server.kill()
        step()
        page.wait_for_text(UNAVAILABLE_MESSAGE, f"6 of {ROWS} rows flagged")
        assert (page.find_element("[type=range]").get_property("value"),
                page.get_field_value("top")) == (threshold, "6")
        server.start()
        page.wait_for_text(*expected_phrases)
        assert UNAVAILABLE_MESSAGE not in page.get_text()

    run_while_stopped(lambda: [page.click("Next") for _ in range(3)], f"21 to 40 of {ROWS}")
    run_while_stopped(page.find_element(".record a").click, f"Rank 21 of {ROWS}")
    page.click("Close")
    run_while_stopped(lambda: page.find_element("[type=range]").send_keys(Keys.END),
                      f" 0 of {ROWS} rows")


def test_failed_download_is_reported(page, start_server):
    server = start_server()
    page.open_job(server, server.api.run_job(make_table_csv()))
    server.kill()
    page.click("Download flagged rows")
    page.wait_for_text(UNAVAILABLE_MESSAGE, "Close")


def test_error_page_retries_and_its_links_work(page, start_server):
    server = start_server()
    job = server.api.run_job(make_table_csv())
    page.open_job(server, job)
    server.kill()
    page.click("Jobs")
    page.wait_for_text("This page cannot be shown", UNAVAILABLE_MESSAGE)
    server.start()
    page.wait_for_text("Drop a file or a folder")

    server.api.delete(f"/v1/jobs/{job['id']}")
    page.click("Jobs")  # re-renders the current view
    page.wait_until(lambda: "flagged" not in page.get_text() and "Uploaded data" in page.get_text())


def test_unresponsive_service_is_reported(page, start_server):
    server = start_server()
    page.open_job(server, server.api.run_job(make_table_csv()))
    page.run_script("shortenedTimeouts.max = 4000")
    server.process.send_signal(signal.SIGSTOP)
    page.click("Next")
    page.wait_for_text("has not answered for a while")
    page.run_script("shortenedTimeouts.max = 0")
    server.process.send_signal(signal.SIGCONT)
    page.wait_for_text(f"21 to 40 of {ROWS}")
    assert "has not answered" not in page.get_text()


def test_missing_row_or_job_is_reported(page, server, api):
    job = api.run_job(make_table_csv())
    page.open_job(server, job, "?row=99999&from=99999")
    page.wait_for_text("There is no row 99,999", f"101 to 120 of {ROWS}")
    api.delete(f"/v1/jobs/{job['id']}")
    page.click("Previous")
    page.wait_for_text("It is not here")
    assert "flagged" not in page.get_text()


def test_trailing_punctuation_is_ignored_and_unknown_link_is_reported(page, server, orders_job):
    for suffix in ("/", "."):
        page.open(server, "#/no/such/page")
        page.wait_for_text("There is no such page")
        page.open_job(server, orders_job, suffix)


def test_revoked_key_prompts_for_login(page, start_server):
    server = start_server(api_keys=f"ada:{KEY}")
    job = server.create_client(KEY).run_job(make_table_csv())
    page.open(server, f"#/jobs/{job['id']}")
    page.sign_in(KEY)
    page.wait_for_text("rows flagged")
    server.settings["api_keys"] = f"ada:{OTHER_KEY}"
    server.restart()
    page.click("Next")
    page.wait_for_text("no longer accepts your key")
    page.sign_in(OTHER_KEY)
    page.wait_for_text(f"21 to 40 of {ROWS}")


def test_job_polling_survives_restart_and_can_be_canceled(page, start_server):
    server = start_server(threads=1)
    job = start_endless_job(server.api)["id"]
    page.open(server, f"#/jobs/{job}")
    page.find_element("progress[value]")
    server.kill()
    page.wait_for_text(UNAVAILABLE_MESSAGE)
    server.start()
    page.click("Cancel")
    page.wait_for_text("This job was canceled")
    assert server.api.wait_for_job(job)["status"] == "canceled"


def test_failed_job_error_uses_dashboard_labels(page, start_server):
    server = start_server(threads=1, max_job_seconds=1)
    job = server.api.submit_job(server.api.upload_dataset(make_noise(20_000, 300))["id"],
                                alpha="exact")["id"]
    page.open(server, f"#/jobs/{job}")
    page.wait_for_text("The job failed", "exceeded the limit", "“Search: Approximate”", "Run again")
