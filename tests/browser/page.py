"""Page object for a headless browser, which locates controls by their visible labels."""

import contextlib
import csv
import os
import shutil
import subprocess
import tempfile
import time

from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    NoSuchElementException,
    StaleElementReferenceException,
)
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService

from support.client import TIMEOUT_SECONDS

RETRYABLE_ERRORS = (ElementClickInterceptedException, NoSuchElementException,
                    StaleElementReferenceException)
# The interactive root: the topmost open dialog, or else the document body.
ACTIVE_ROOT = "([...document.querySelectorAll('dialog[open]')].at(-1) ?? document.body)"
# Runs before the page's scripts. It shortens the retry and refresh intervals and the double-click
# guard, so that no test waits for them. A test may set `shortenedTimeouts` to another range.
SHORTEN_TIMEOUTS = """{
  const setRealTimeout = setTimeout;
  window.shortenedTimeouts = {min: 500, max: 2000};
  window.setTimeout = (callback, delay) => setRealTimeout(callback,
    delay >= shortenedTimeouts.min && delay <= shortenedTimeouts.max ? 100 : delay);
}"""


def find_program(name):
    """Returns the path of `name`. Without an explicit path, Selenium would download a driver."""
    path = shutil.which(name)
    if path is None:
        raise FileNotFoundError(f"{name} is not on the PATH")
    return path


@contextlib.contextmanager
def create_temporary_home():
    """Yields an environment that puts a browser's profile, caches and crash reports in a temporary
    directory, whose path is short enough for Chromium's Unix socket."""
    with tempfile.TemporaryDirectory() as home:
        yield {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "LANG": "C.UTF-8"}


@contextlib.contextmanager
def start_chromium():
    """Starts the headless shell, which loads a page in a third of the full browser's CPU time."""
    options = webdriver.ChromeOptions()
    # Debian's wrapper script does not exec, so the browser would outlive the driver.
    options.binary_location = (shutil.which("/usr/lib/chromium/chromium-headless-shell")
                               or find_program("chromium-headless-shell"))
    for flag in ("--enable-bfcache", "--disable-gpu", "--disable-background-networking",
                 "--disable-dev-shm-usage", "--no-proxy-server",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 # A renderer process per page would nearly double the test time.
                 "--process-per-site", "--disable-site-isolation-trials",
                 "--disable-features=SpareRendererForSitePerProcess,RenderDocument"):
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium's sandbox cannot run as root
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with create_temporary_home() as environment:
        service = ChromeService(find_program("chromedriver"), env=environment)
        with webdriver.Chrome(service=service, options=options) as driver:
            driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                   {"source": SHORTEN_TIMEOUTS})
            yield driver


@contextlib.contextmanager
def start_firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program("firefox-esr")
    for flag in ("--headless", "--width=1280", "--height=900"):
        options.add_argument(flag)
    preferences = {"network.dns.disabled": True, "network.proxy.type": 0,
                   "browser.download.folderList": 2, "browser.download.dir": str(downloads),
                   "browser.download.alwaysOpenPanel": False}
    for name, value in preferences.items():
        options.set_preference(name, value)
    with create_temporary_home() as environment:
        service = FirefoxService(find_program("geckodriver"), env=environment,
                                 log_output=subprocess.DEVNULL)
        with webdriver.Firefox(service=service, options=options) as driver:
            yield driver


class Page:
    """A browser tab. Uploads are read from `directory`, and downloads are written to it."""

    def __init__(self, driver, directory):
        self.driver, self.directory = driver, directory
        self.run_script = driver.execute_script

    def wait_until(self, condition):
        """Polls `condition` and returns its first truthy value."""
        deadline, interval = time.monotonic() + TIMEOUT_SECONDS, 0.03
        while True:
            try:
                if value := condition():
                    return value
            except RETRYABLE_ERRORS:
                pass
            assert time.monotonic() < deadline, f"timed out; page text:\n{self.get_text()}"
            time.sleep(interval := min(1.4 * interval, 0.3))

    def open(self, server, link=""):
        self.driver.get(f"{server.url}/{link}")

    def open_job(self, server, job, options=""):
        self.open(server, f"#/jobs/{job['id']}{options}")
        self.find_element(".ranking")

    def sign_in(self, key):
        self.fill_field("key", key, webdriver.Keys.ENTER)

    def get_url_fragment(self):
        return self.driver.current_url.partition("#")[2]

    def get_job_id(self):
        """Returns the job id in the URL fragment."""
        return self.driver.current_url.partition("#/jobs/")[2].partition("?")[0]

    def get_text(self):
        """Returns an empty string while the page reloads."""
        return " ".join((self.run_script(f"return {ACTIVE_ROOT}?.innerText") or "").split())

    def wait_for_text(self, *phrases):
        self.wait_until(lambda: all(phrase in self.get_text() for phrase in phrases))

    def find_element(self, selector):
        return self.wait_until(lambda: self.driver.find_element(By.CSS_SELECTOR, selector))

    def get_texts(self, selector):
        return self.run_script("return [...document.querySelectorAll(arguments[0])]"
                               ".map((element) => element.textContent)", selector)

    def click(self, label):
        """Clicks the first control with this label, once it is visible and enabled."""
        def try_click():
            target = self.run_script(
                f"return [...{ACTIVE_ROOT}.querySelectorAll('button, a, summary, input')].find("
                "  (element) => (element.ariaLabel ?? element.textContent) === arguments[0]"
                "    && element.ariaDisabled !== 'true' && element.checkVisibility())", label)
            return target and not target.click()
        self.wait_until(try_click)

    def fill_field(self, name, *keys):
        """Replaces the value of the form field `name`."""
        field = self.find_element(f"[name={name}]")
        if field.tag_name == "input":
            field.send_keys(webdriver.Keys.CONTROL, "a")
        field.send_keys(*keys)

    def get_field_value(self, name):
        return self.find_element(f"[name={name}]").get_property("value")

    def get_focused_label(self):
        return self.run_script("return document.activeElement.ariaLabel"
                               " ?? document.activeElement.textContent")

    def press_keys(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def choose_file(self, name, content):
        path = self.directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.find_element("input[type=file]").send_keys(str(path))
        return path

    def read_download(self, name):
        """Waits for the download, deletes the file, and returns its bytes."""
        path = self.directory / name
        content = self.wait_until(lambda: path.exists() and path.read_bytes())
        path.unlink()
        return content

    def read_downloaded_rows(self, name):
        return list(csv.DictReader(self.read_download(name).decode().splitlines()))

    def get_requests(self):
        """Returns the URL and decoded body size of each resource that the page loaded."""
        return self.run_script("return performance.getEntriesByType('resource')"
                               ".map(({name, decodedBodySize}) => [name, decodedBodySize])")


class ChromiumPage(Page):
    def __init__(self, driver, directory):
        super().__init__(driver, directory)
        self.set_viewport(1280, 900)
        self.set_theme("light")
        self.send_devtools_command("Browser.setDownloadBehavior", behavior="allow",
                                   downloadPath=str(directory))

    def send_devtools_command(self, command, **params):
        return self.driver.execute_cdp_cmd(command, params)

    def set_viewport(self, width, height):
        self.send_devtools_command("Emulation.setDeviceMetricsOverride",
                                   width=width, height=height, deviceScaleFactor=1, mobile=False)

    def set_theme(self, name):
        self.send_devtools_command("Emulation.setEmulatedMedia",
                                   features=[{"name": "prefers-color-scheme", "value": name}])

    def drop_files(self, *paths):
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            self.send_devtools_command("Input.dispatchDragEvent", type=kind, x=600, y=250,
                                       data=data)

    def get_console_errors(self):
        """Returns script errors and CSP violations. Omits network errors, which tests provoke."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] in ("javascript", "security", "console-api")]
