import shutil

import pytest

from browser.examples import make_orders_csv, make_table_csv
from browser.page import ChromiumPage, Page, start_chromium, start_firefox


@pytest.fixture(scope="session")
def driver():
    with start_chromium() as browser:
        yield browser


@pytest.fixture
def page(driver, tmp_path):
    """A blank tab. Fails the test on an uncaught exception or a CSP violation."""
    tab = ChromiumPage(driver, tmp_path)
    yield tab
    driver.get("about:blank")
    assert tab.get_console_errors() == []


@pytest.fixture
def firefox_page(tmp_path):
    """A tab in a second browser. Debian has no geckodriver; conda-forge and Mozilla do."""
    if not (shutil.which("geckodriver") and shutil.which("firefox-esr")):
        pytest.skip("needs geckodriver and firefox-esr on the PATH")
    with start_firefox(downloads=tmp_path) as browser:
        yield Page(browser, tmp_path)


@pytest.fixture(scope="session")
def table_job(api):
    dataset = api.upload_dataset(make_table_csv(), name="parts.csv")
    return api.wait_for_job(api.submit_job(dataset["id"], contamination=0.05, clusters=3)["id"])


@pytest.fixture(scope="session")
def orders_job(api):
    return api.wait_for_job(
        api.submit_job(api.upload_dataset(make_orders_csv(), name="orders.csv")["id"])["id"])
