"""The service finds all the injected errors in each dashboard sample."""

import json
import subprocess

import pytest


@pytest.mark.parametrize("label, injected_count", [
    ("Try a sample table", 11), ("Try sample images", 25), ("Try a sample model", 6)])
def test_sample_finds_all_injected_errors(page, server, label, injected_count):
    page.open(server)
    page.click(label)
    page.find_element(".injections summary").click()
    page.wait_for_text(f"has {injected_count} injected faults, and {injected_count} were found")


def test_curl_command_of_sample_reads_downloaded_file(page, server, api):
    page.open(server)
    page.click("Try a sample table")
    page.find_element(".injections")
    page.click("Repeat with curl")
    page.click("Download sample-orders.csv")
    page.wait_until((page.directory / "sample-orders.csv").exists)
    reply = subprocess.check_output(page.get_texts("pre")[0], shell=True, cwd=page.directory)
    repeated, original = map(api.wait_for_job, (json.loads(reply)["id"], page.get_job_id()))
    assert repeated["result"]["top"] == original["result"]["top"]
