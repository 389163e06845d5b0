"""A real dashboard, and a browser tab on it."""

import csv
import io
import os
import re
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

PATIENCE = 120_000
AWKWARD = "=1+1 <b>é<b> *x* :red[y] $z$ ![p](q) `c` \"d\" 'e' &amp;"
"""Changes if it is read as HTML or Markdown, and is a formula to a spreadsheet."""

expect.set_options(timeout=PATIENCE // 2)


@contextmanager
def running_dashboard(log, **variables):
    """Yields the process and its address, with the token."""
    command = [sys.executable, "-m", "phototrace_cli", "dashboard", "--port", "0"]
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=os.environ | variables
        ) as server,
    ):
        try:
            address = re.search(r"http://\S+", server.stdout.readline())
            assert address, log.read_text()
            yield server, address.group()
        finally:
            server.terminate()


class Tab:
    def __init__(self, page, address):
        self.page, self.url, self.requests, self.complaints = page, address.partition("/?")[0], [], []
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.complaints.append(line.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.goto(address)

    def settle(self):
        self.page.locator("[data-testid=stApp][data-test-script-state=notRunning] h1").wait_for()

    def open(self, title):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
        expect(self.page.locator("h1")).to_have_text(title)
        self.settle()

    def switch(self, title):
        self.page.get_by_role("tab", name=title).click()

    def press(self, label):
        self.page.get_by_role("button", name=label).first.click()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option).click()

    def sees(self, words):
        expect(self.page.get_by_text(words).locator("visible=true").first).to_be_visible()

    def upload(self, files):
        """`files` is bytes by name."""
        payload = [{"name": name, "mimeType": "", "buffer": content} for name, content in files]
        self.page.locator("input[type=file]").set_input_files(payload)

    def download(self, label, nth=0):
        self.settle()
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=label).nth(nth).click()
        return started.value.path().read_bytes()

    def csv(self, nth=0):
        return list(csv.DictReader(io.StringIO(self.download("Download CSV", nth).decode("utf-8-sig"))))

    def tick(self, row):
        """Tables are drawn on a canvas, with a tick box at the left of each row."""
        self.settle()
        self.page.locator(".dvn-scroller").click(position={"x": 16, "y": 35 * (row + 1) + 17}, delay=50)
