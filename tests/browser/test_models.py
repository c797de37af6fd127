"""Publishing a job as a model, managing its versions, and scoring a file with it."""

import signal

from selenium.webdriver import Keys

from browser.examples import make_orders_csv


def test_model_publish_rollback_score_export_and_import(page, start_server):
    server = start_server()
    api = server.api
    dataset = api.upload_dataset(make_orders_csv(rows=600, seed=1, wrong=False),
                                 name="Weekly orders.csv")
    job = api.wait_for_job(api.submit_job(dataset["id"], ignore_columns=["shop"])["id"])

    page.open_job(server, job)
    page.click("Publish as a model")
    page.click("Publish")
    page.wait_for_text("weekly-orders", "Version 1", "Features 4", "False alarm rate 1%")
    page.driver.back()
    page.click("Publish as a model")
    page.wait_for_text("This model exists, at version 1 with a false alarm rate of 1%")
    page.fill_field("false_alarm_rate", "500", Keys.ENTER)
    page.wait_for_text("“False alarm rate” must be a percentage")
    page.fill_field("false_alarm_rate", "0.01%", Keys.ENTER)
    page.wait_for_text("Version 2", "False alarm rate 0.01%", "Raise “False alarm rate”")

    new = make_orders_csv(fee=7)
    page.choose_file("today.csv", new)
    page.wait_for_text("against version 2")
    page.click("Make current: version 1")
    reply = api.post("/v1/models/weekly-orders/score", new, version=1, explain=True, sort="score",
                     outliers_only=True).json
    top_ranked, drifted = reply["rows"][0], reply["batch"]["columns"][0]
    page.wait_for_text("against version 1", f"{reply['total']} of 300 new rows flagged",
                       top_ranked["reason"], "This file did not pass", drifted["message"])
    assert page.get_focused_label() == "Versions"  # not the Delete button that took its position
    assert drifted["name"] == "fee" and "-999" in page.get_texts("mark")
    assert "shop" in page.get_texts(".ranking thead th"), "an ignored column is not displayed"
    page.click("Download flagged rows")
    saved = page.read_downloaded_rows("today-flagged.csv")
    assert [row["id"] for row in saved] == [row["id"] for row in reply["rows"]]

    page.choose_file("other.csv", "a,b\n1,2\n")
    page.wait_for_text("other.csv", "The file cannot be read")
    assert "flagged" not in page.get_text()

    page.click("Export: version 2")
    exported = page.directory / "copy.rgraph"
    exported.write_bytes(page.read_download("weekly-orders-v2.rgraph"))
    page.click("Jobs")
    page.find_element(".resources input[type=file]").send_keys(str(page.directory / "other.csv"))
    page.click("Import")
    page.wait_for_text("is not a model's file")
    assert "curl" not in page.get_text()
    page.click("Close")
    page.find_element(".drop input[type=file]").send_keys(str(exported))
    page.wait_for_text("is a model file")
    page.click("Import it as a model")
    page.click("Import")
    page.wait_for_text("copy", "Imported", "False alarm rate 0.01%")
    page.click("Delete")
    page.click("Delete")
    page.wait_for_text("Drop a file or a folder")
    assert [model["name"] for model in api.get("/v1/models").json["models"]] == ["weekly-orders"]


def test_file_is_checked_against_version_published_elsewhere(page, server, api):
    def publish_version(name, fee):
        dataset = api.upload_dataset(make_orders_csv(rows=400, seed=1, wrong=False, fee=fee),
                                     name=name)
        job = api.wait_for_job(api.submit_job(dataset["id"])["id"])
        api.publish_model(job["id"], "fees")

    publish_version("january.csv", fee=5)
    page.open(server, "#/models/fees.")
    page.wait_for_text("Drop new rows here")
    publish_version("february.csv", fee=9)
    clean = make_orders_csv(rows=200, seed=2, wrong=False, fee=9)
    page.choose_file("clean.csv", clean)
    page.wait_for_text("This file passed", "against version 2", "Version 2current")

    page.set_viewport(360, 700)
    page.wait_for_text("february.csv 400 rows 1% false alarms", "january.csv 400 rows")

    publish_version("march.csv", fee=9)
    api.delete("/v1/models/fees", version=2).expect_status(204)
    header, *lines = clean.replace(",EUR", ",").splitlines()
    defective = "".join(f"{line},{note}\n" for line, note in [
        (header, "alpha"), *((line, "text") for line in lines + lines[:20])])
    page.choose_file("defective.csv", defective)
    reply = api.post("/v1/models/fees/score", defective).json
    page.wait_for_text("This file did not pass", "against version 3",
                       reply["warnings"][0]["message"])
    assert sorted(page.get_texts(".failures dd")) == sorted(
        failure["message"] for failure in reply["batch"]["failures"])
    assert {"Empty column", "Repeated keys"} <= set(page.get_texts(".failures dt"))


def test_closed_publish_dialog_reports_outcome_without_navigating(page, start_server):
    server = start_server()
    job = server.api.run_job(make_orders_csv())
    page.open_job(server, job)
    for rate, outcome in [("500", "late was not saved"), ("2", "Saved version 1 of late")]:
        page.click("Publish as a model")
        page.fill_field("model", "late")
        server.process.send_signal(signal.SIGSTOP)
        page.fill_field("false_alarm_rate", rate, Keys.ENTER)
        page.click("Close")
        page.wait_for_text("Saving the model late")
        page.click("Jobs" if rate == "2" else "Hide")
        server.process.send_signal(signal.SIGCONT)
        page.wait_for_text(outcome)
    page.wait_for_text("late Version 1 2%")
    assert page.get_url_fragment() == "/"

    page.open_job(server, job)
    page.click("Publish as a model")
    page.fill_field("model", "late")
    assert page.find_element("[name=false_alarm_rate]").get_property("placeholder") == "2"
