"""API keys, path_prefix, HTML injection, keyboard access, narrow viewports and the dark theme."""

import re

import pytest
from selenium.webdriver import Keys

from browser.examples import KEY, OTHER_KEY, ROWS, make_images, make_orders_csv, make_table_csv

MARKUP = "<img id=made src=x onerror=alert(1)>&amp;"


def test_api_key_login_and_logout_under_path_prefix(page, start_server):
    server = start_server(api_keys=f"ada:{KEY}", path_prefix="/tools/rgraph")
    page.open(server, "tools/rgraph")
    page.sign_in("a-wrong-key")
    page.wait_for_text("does not know this key")
    page.sign_in(KEY)
    page.wait_for_text("ada", "Drop a file or a folder")

    page.choose_file("parts.csv", make_table_csv())
    page.click("Find outliers")
    page.wait_for_text("rows flagged")
    page.driver.refresh()
    page.click("Download all scores")
    assert len(page.read_downloaded_rows("parts-scores.csv")) == ROWS
    for url, _ in page.get_requests():
        assert url.startswith(f"{server.url}/tools/rgraph/") and KEY not in url

    page.click("Forget key")
    page.wait_for_text("Enter your API key")
    assert "parts.csv" not in page.get_text()


@pytest.mark.parametrize("page_fixture", ["page", "firefox_page"])
def test_history_does_not_restore_previous_owners_results(request, page_fixture, start_server):
    page = request.getfixturevalue(page_fixture)
    server = start_server(api_keys=f"ada:{KEY},bob:{OTHER_KEY}")
    job = server.create_client(KEY).run_job(make_table_csv())
    page.open(server, f"#/jobs/{job['id']}")
    page.sign_in(KEY)
    page.wait_for_text("rows flagged")
    page.open(server, "?another-document")
    page.click("Forget key")
    page.sign_in(OTHER_KEY)
    page.wait_for_text("bob")
    page.driver.back()
    assert "flagged" not in page.get_text()
    # Firefox restores the earlier sessionStorage, which does not have bob's key.
    page.wait_until(lambda: re.search("bob.*It is not here|Enter your API key", page.get_text()))
    assert page.run_script(
        "return performance.getEntriesByType('navigation')[0].type") == "reload", \
        "the page was not restored from the back/forward cache"


def test_user_strings_are_rendered_as_text(page, server):
    def assert_rendered_as_text(*phrases):
        page.wait_for_text(*phrases)
        assert page.run_script("return document.querySelectorAll('#made, [onerror]').length") == 0

    def inject_markup(table):
        return re.sub(r"\b(10\d\d,|north|fee)", lambda match: MARKUP + match[0], table)

    page.open(server)
    page.choose_file(f"{MARKUP}.csv", inject_markup(make_orders_csv()))
    assert_rendered_as_text(f"{MARKUP}.csv", f"{MARKUP}fee", f"{MARKUP}1000", f"{MARKUP}north")
    page.fill_field("label_column", "shop")
    page.click("Read the file again")
    page.click("Find outliers")
    page.click("All, by doubt")
    assert_rendered_as_text("Doubt", f"{MARKUP}north")
    page.find_element("[href*='list=outliers']").click()
    page.click(f"{MARKUP}1077")
    assert_rendered_as_text("Cells that deviate", f"{MARKUP}fee is -999")
    page.click("Close")

    page.click("Publish as a model")
    page.click("Publish")
    page.wait_for_text("Drop new rows here")
    page.choose_file(f"{MARKUP}.csv", inject_markup(make_orders_csv(seed=1, fee=9)))
    assert_rendered_as_text("Drift", f"{MARKUP}fee is higher")
    page.click("Jobs")
    assert_rendered_as_text("Uploaded data", f"{MARKUP}.csv")


def test_csp_blocks_inner_html_assignment(page, server):
    page.open(server)
    assert page.run_script(
        "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }"
    ) == "TypeError"
    assert page.wait_until(page.get_console_errors)


def test_results_are_keyboard_accessible(page, server, table_job):
    def tab_to(label):
        for _ in range(40):
            page.press_keys(Keys.TAB)
            if page.get_focused_label() == label:
                return
        pytest.fail(f"Tab does not reach {label}")

    first, second = (row["id"] for row in table_job["result"]["top"][:2])
    page.open_job(server, table_job)
    tab_to("Threshold")
    page.press_keys(Keys.END)
    page.wait_for_text(f" 0 of {ROWS} rows flagged")
    page.wait_until(lambda: not page.get_texts("tr.flagged"))

    tab_to(first)
    page.press_keys(Keys.ENTER)
    page.wait_for_text(first, "Rank 1 of")
    page.press_keys(Keys.ARROW_RIGHT)
    page.wait_for_text(second, "Rank 2 of")
    page.press_keys(Keys.ESCAPE)
    page.wait_until(lambda: page.get_focused_label() == second)  # the last row that was open


def test_narrow_viewport_has_no_overflow(page, server, api):
    long_name = "W" * 200
    table = api.upload_dataset(make_table_csv([f"{long_name}{row}" for row in range(ROWS)]),
                               name=long_name)
    jobs = [api.wait_for_job(api.submit_job(table["id"])["id"])["id"],
            api.run_job(make_images())["id"]]
    api.publish_model(jobs[0], long_name[:64])
    page.set_viewport(340, 700)
    views = [("", "Uploaded data"), (f"#/datasets/{table['id']}?alpha=3", "Lambda"), (
        f"#/models/{long_name[:64]}", "Versions"), (f"#/jobs/{jobs[0]}?list=copies", "Original")]
    for job in jobs:
        views += [(f"#/jobs/{job}", "rows flagged"), (f"#/jobs/{job}?row=119", "Used by")]
    for link, phrase in views:
        page.open(server, link)
        page.wait_for_text(phrase)
        assert page.run_script("return [...document.querySelectorAll('html, dialog')]"
                               ".every((box) => box.scrollWidth <= box.clientWidth)"), link


def compute_luminance(colour):
    """Returns the WCAG 2 relative luminance of a CSS rgb() colour."""
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


TEXT_ON_BACKGROUND = """
    const behind = (element) => {
      const colour = getComputedStyle(element).backgroundColor;
      return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
    };
    return [...document.body.querySelectorAll("*")]
      .filter((element) => element.firstChild?.nodeType === Node.TEXT_NODE)
      .map((element) => [getComputedStyle(element).color, behind(element)]);
"""


def test_text_contrast_meets_wcag_in_both_themes(page, server, orders_job):
    page.open_job(server, orders_job, "?row=77")
    page.wait_for_text("Used by")
    for theme in ("light", "dark"):
        page.set_theme(theme)
        pairs = {tuple(map(compute_luminance, pair))
                 for pair in page.run_script(TEXT_ON_BACKGROUND)}
        assert min((max(pair) + 0.05) / (min(pair) + 0.05) for pair in pairs) >= 4.5
        background = page.find_element("html").value_of_css_property("background-color")
        assert (compute_luminance(background) < 0.5) == (theme == "dark")
