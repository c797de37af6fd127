"""Wrong cells are corrected, and rows are reviewed with one key each."""

import numpy as np
import pytest
from selenium.webdriver import Keys

from support.orders import encode_csv, make_faulty_orders, make_orders

MISSPELLED_ROWS = (11, 20, 30)
# Returns whether an element that matches the selector lies wholly within the viewport's width.
IS_IN_VIEW = """return [...document.querySelectorAll(arguments[0])].some((element) => {
  const {left, right, top, width} = element.getBoundingClientRect();
  return width > 0 && left >= 0 && right <= innerWidth && top >= 0;
})"""


@pytest.fixture
def records():
    """Row 7 has a wrong total, row 50 an invalid weight, and three rows the same misspelling."""
    records = make_faulty_orders()
    for row, record in enumerate(records):
        record["note"] = f"<b>free text</b> of the order at row {row}"
    for row in MISSPELLED_ROWS:
        records[row]["city"] = "Lyno"
    records[50]["weight"] = "heavy"
    return records


def get_reviews(api, job):
    return {review.pop("row"): {name: value for name, value in review.items() if name != "id"}
            for review in api.get(f"/v1/jobs/{job['id']}/reviews").json["reviews"]}


def test_suggestions_are_accepted_dismissed_and_downloaded(page, server, api, records):
    job = api.wait_for_job(
        api.submit_job(api.upload_dataset(encode_csv(records), name="orders.csv")["id"])["id"])
    page.open_job(server, job, "?list=cells")
    page.wait_for_text("Wrong cells 5", "210.0 → 21.0", "Lyno → Lyon", records[7]["note"][:15])
    assert page.get_texts("[aria-label=Rows] thead th")[3:] == list(records[0])[1:]

    page.click("Misspelled, city: 3")
    page.click("Download these 3 cells")
    assert sorted(int(cell["row"]) for cell in page.read_downloaded_rows("orders-cells.csv")) == [
        *MISSPELLED_ROWS]
    page.click("Dismiss all 3")
    page.wait_for_text("Kept 3 cells of city", "Wrong cells 2")
    page.press_keys("u")
    page.click("Accept all 3")
    page.wait_for_text("Corrected 3 cells of city", "Wrong cells 2")

    page.click("Breaks a relation, total: 1")
    page.click("Download this cell")
    page.click("Dismiss")
    page.wait_for_text("Wrong cells 1")
    page.click("Edit")
    page.fill_field("cell0", "light", Keys.ENTER)
    page.wait_for_text("The value is not valid column 'weight' takes a number")
    page.fill_field("cell0", "51.5", Keys.ENTER)
    page.wait_for_text("No wrong cell awaits a review", "5 rows reviewed")

    page.click("Download corrected file")
    for row in MISSPELLED_ROWS:
        records[row]["city"] = "Lyon"
    records[50]["weight"] = 51.5
    assert page.read_downloaded_rows("orders-corrected.csv") == [
        {name: str(value) for name, value in record.items()} for record in records]


def test_all_that_are_alike_have_the_same_determinant(page, server, api):
    managers = ["Ann", "Bob", "Cy", "Dee", "Eve"]
    records = [{"shop": f"S{row % 20}", "manager": managers[row % 5], "weight": order["weight"]}
               for row, order in enumerate(make_orders(2000))]
    for row in (1, 21, 2):
        records[row]["manager"] = "Ann"
    job = api.run_job(encode_csv(records))
    page.open_job(server, job, "?list=cells&group=dependency-all")
    page.click("Dismiss all 2")
    page.wait_for_text("Kept 2 cells", "Wrong cells 1", "Ann → Cy")
    page.press_keys("u")
    page.click("Accept all 2")
    page.wait_for_text("Corrected 2 cells")
    assert get_reviews(api, job) == {row: {"cells": {"manager": "Bob"}} for row in (1, 21)}
    page.press_keys("u")
    page.wait_for_text("Accept all 2")
    page.find_element(".actions:has([data-action='Accept all']) [data-action=Edit]").click()
    page.find_element("[name=all]").click()
    page.fill_field("cell0", "Dee", Keys.ENTER)
    page.wait_for_text("Edited 2 cells")
    assert get_reviews(api, job) == {row: {"cells": {"manager": "Dee"}} for row in (1, 21)}


def test_uncertain_value_is_accepted_or_its_alternative_edited(page, server, api):
    rng = np.random.default_rng(0)
    records = [{"price": order["price"], "gross": round(rng.normal(50 * order["price"], 5))}
               | {"weight": order["weight"]} for order in make_orders(300)]
    records[7].update(price=10.5, gross=1500)
    job = api.run_job(encode_csv(records))
    cell, = api.get(f"/v1/jobs/{job['id']}/cells").json["cells"]
    page.open_job(server, job, "?list=cells")
    page.wait_for_text(f"{cell['value']} → {cell['expected']}?")
    page.click("Accept")
    page.wait_for_text("Corrected")
    assert get_reviews(api, job) == {7: {"cells": {cell["name"]: cell["expected"]}}}
    page.press_keys("u")
    page.click("Edit")
    page.fill_field("cell1", "525", Keys.ENTER)
    page.wait_for_text("Edited")
    assert get_reviews(api, job) == {7: {"cells": {cell["alternatives"][0]: "525"}}}


def test_queue_takes_one_key_for_each_row_and_resumes_after_a_reload(page, server, api, records):
    job = api.run_job(encode_csv(records))

    def wait_for_next_row(offset=0):
        row = api.get_scores(job["id"], sort="reviewed_score", unreviewed_only=True, offset=offset,
                             limit=1)["rows"][0]
        page.wait_until(lambda: page.get_texts(".row-name") == [row["id"]])
        return row["row"]

    page.open_job(server, job, "?list=review")
    first = wait_for_next_row()
    # The second key arrives before the next row is displayed, so it must not count.
    page.run_script("for (const key of 'yn') dispatchEvent(new KeyboardEvent('keydown', {key}))")
    page.wait_for_text("1 row reviewed")
    second = wait_for_next_row()
    page.press_keys("n")
    page.wait_for_text("2 rows reviewed")
    assert get_reviews(api, job) == {first: {"outlier": True}, second: {"outlier": False}}
    page.press_keys(Keys.ARROW_RIGHT)
    third = wait_for_next_row(offset=1)

    page.driver.refresh()
    assert wait_for_next_row(offset=1) == third
    page.press_keys("u")
    page.wait_for_text("1 row reviewed")
    assert wait_for_next_row() == second

    page.click("Reviewed 1")
    page.click("Withdraw review")
    page.wait_for_text("0 rows reviewed")
    page.run_script("location.hash += '&row=7'")
    page.wait_for_text("Row number 7")
    page.press_keys("a")
    page.wait_for_text("1 row reviewed")
    assert get_reviews(api, job) == {7: {"outlier": True, "cells": {"total": "21.0"}}}


def test_second_column_of_one_name_is_marked_and_in_view_on_a_phone(page, server, api, records):
    job = api.run_job(encode_csv(records).replace("price", "weight", 1))
    page.set_viewport(360, 640)
    page.open_job(server, job, f"?find={records[50]['order']}")
    marked_index = page.run_script(
        "return document.querySelector('.record mark').closest('td').cellIndex")
    assert page.get_texts("thead th")[marked_index] == "weight (column 6)"
    page.wait_until(lambda: page.run_script(IS_IN_VIEW, ".ranking mark"))

    page.click(records[50]["order"])
    page.click("Edit")
    page.fill_field("cell0", "50", Keys.ENTER)
    page.wait_for_text("heavy → 50")
    assert get_reviews(api, job) == {50: {"cells": {"6": "50"}}}
    assert page.run_script("const dialog = document.querySelector('dialog');"
                           "dialog.scrollTo(0, dialog.scrollHeight); return dialog.scrollTop") > 200
    assert page.run_script(IS_IN_VIEW, "dialog .split-row button:last-child"), "Close is hidden"


def test_focus_and_typed_text_survive_replies(page, server, api, orders_job):
    ranking = api.get_column(orders_job["id"], "id", sort="score")
    page.open_job(server, orders_job)
    # The reply to the first value arrives while the second is being typed.
    page.run_script("""const field = document.querySelector("[name=top]");
      field.focus();
      for (const [value, type] of [["12", "change"], ["3", "input"]]) {
        field.value = value;
        field.dispatchEvent(new Event(type));
      }""")
    page.wait_for_text("12 of 300 rows flagged")
    assert page.get_field_value("top") == "3"

    page.click(ranking[19])
    page.wait_for_text("Rank 20 of")
    page.press_keys(Keys.ARROW_RIGHT)
    page.wait_for_text("Rank 21 of")
    page.press_keys(Keys.ESCAPE)
    page.wait_until(lambda: page.get_focused_label() == ranking[20])
