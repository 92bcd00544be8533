"""Opening a report in the system's own Chromium or Firefox."""

import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

EXECUTABLES = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}


class ReportTab:
    """One browser tab that every test reuses, since a new one takes longer than most tests.

    ``faults`` collects console messages, errors, alerts and requests for anything but a report.
    """

    def __init__(self, browser, download_directory):
        self.page, self.download_directory, self.faults = browser.new_page(), download_directory, []
        self.browser_name = browser.browser_type.name
        self.page.set_default_timeout(20_000)
        self.page.add_init_script(
            """if (location.search === "?no-storage")
                 Object.defineProperty(window, "localStorage", { get() { throw new Error("denied"); } });
               else if (location.search.startsWith("?clear") && !sessionStorage[location.search]) {
                 localStorage.clear();
                 sessionStorage[location.search] = true;
               }"""
        )
        self.page.on("console", lambda message: self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", self._handle_dialog)
        self.page.on("request", self._check_request)
        self.load_count = 0

    def _handle_dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(dialog.message)
        dialog.accept()

    def _check_request(self, request):
        if not request.url.startswith(("data:", "blob:")) and "/report.html" not in request.url:
            self.faults.append(request.url)

    def open(self, report, *, width=1280, storage="clear"):
        """Load ``report`` with its ``storage`` cleared, kept, or with "no-storage" forbidden."""
        self.load_count += 1
        if self.page.viewport_size != {"width": width, "height": 720}:
            self.page.set_viewport_size({"width": width, "height": 720})
        query = storage if storage == "no-storage" else f"{storage}{self.load_count}"
        self.page.goto(f"{report.as_uri()}?{query}")
        return self.page

    def export(self, file_name, destination):
        """Press the button that exports ``file_name``, and move the browser's download to ``destination``."""
        button = {"labels.csv": "#export", "periods.csv": "#export-periods"}[file_name]
        if self.browser_name == "chromium":
            with self.page.expect_download() as download:
                self.page.click(button)
            download.value.save_as(destination / file_name)
            return destination / file_name
        # Playwright gets no download events from a system Firefox.
        self.page.click(button)
        path, deadline = self.download_directory / file_name, time.monotonic() + 20
        while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.02)
        return Path(shutil.move(path, destination / file_name))


@contextmanager
def launch_tab(browser_name, download_directory):
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    path = next(filter(None, map(shutil.which, EXECUTABLES[browser_name])), None)
    if path is None:
        pytest.skip(f"needs {browser_name} on the PATH")
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(download_directory),
        "browser.download.alwaysOpenPanel": False,
    }
    options = (
        {"channel": "moz-firefox", "firefox_user_prefs": preferences} if browser_name == "firefox" else {}
    )
    with (
        api.sync_playwright() as playwright,
        playwright[browser_name].launch(executable_path=path, **options) as browser,
    ):
        yield ReportTab(browser, download_directory)


def wait_until(page, expression):
    """Playwright's own ``wait_for_function`` polls with eval, which the page's security policy forbids."""
    deadline = time.monotonic() + 20
    while not page.evaluate(expression):
        assert time.monotonic() < deadline, f"{expression} is still false after 20 s"
        time.sleep(0.02)


def list_ids(page):
    return page.locator("#table tbody td:first-child").all_text_contents()


def get_open_id(page):
    return page.text_content("#name")


def send_keys(page, *keys):
    """Send shortcuts in one call. The browser's default actions need ``page.keyboard`` instead."""
    page.evaluate(
        """keys => keys.forEach((key) =>
          document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))""",
        list(keys),
    )


def apply_filters(page, filters):
    """Return the ids and the message that each of ``filters`` gives, in one call to the browser."""
    results = page.evaluate(
        """filters => filters.map((text) => {
          const input = document.querySelector("#filter");
          input.value = text;
          input.dispatchEvent(new Event("input"));
          const cells = document.querySelectorAll("#table tbody td:first-child");
          const ids = Array.from(cells, (cell) => cell.textContent);
          return [ids, document.querySelector("#matches").textContent];
        })""",
        list(filters),
    )
    return dict(zip(filters, results, strict=True))


def find_pixels(page, selector, colour=(0, 114, 178)):
    """Return the columns and rows at which a canvas has ``colour``: by default that of the first band."""
    pixels = page.locator(selector).first.evaluate(
        """(canvas, colour) => {
          const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
          copy.drawImage(canvas, 0, 0);
          const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
          const pixels = [];
          for (let index = 0; index < data.length; index += 4)
            if (data[index + 3] > 190 && colour.every((level, k) => Math.abs(data[index + k] - level) < 25))
              pixels.push(index / 4);
          return [width, pixels.join()];
        }""",
        colour,
    )
    rows, columns = np.divmod(np.array(pixels[1].split(",") if pixels[1] else [], int), pixels[0])
    return columns, rows


def list_clipped_elements(page, selector):
    """Return the text of the elements that extend past the window, or past a scrolling ancestor."""
    return page.eval_on_selector_all(
        selector,
        """elements => elements.filter((element) => {
          const box = element.getBoundingClientRect();
          const { right, bottom } = element.closest(".chips, .scroll").getBoundingClientRect();
          return box.left < 0 || box.right > Math.min(innerWidth, right) + 1 || box.bottom > bottom + 1;
        }).map((element) => element.textContent)""",
    )
