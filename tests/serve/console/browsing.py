"""Working the console as a user does, and the files and replies that it is checked against."""

import csv
import io
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from tests.serve.fleet.calling import START, pump_rows

TODAY = datetime.now(UTC).date()
PHONE = {"width": 320, "height": 640}


def until(name, readings, ago=0):
    """A pump's rows, of which the last is so many days old."""
    return pump_rows(name, readings, (TODAY - START).days - ago - len(readings) + 1)


def spelt(day):
    """A date as the page writes it."""
    day = date.fromisoformat(str(day))
    return f"{day.day} {day:%b %Y}".replace("Sep", "Sept")


@dataclass
class Console:
    page: Page

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def choose(self, content, name="fleet.csv"):
        with self.page.expect_file_chooser() as chooser:
            self.button("Choose a file").or_(self.button("Open another file")).click()
        if isinstance(content, Path):
            chooser.value.set_files(content)
        else:
            chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content.encode()})

    def score(self, content, name="fleet.csv"):
        self.choose(content, name)
        expect(self.page.get_by_role("heading", name=name)).to_be_visible()

    def try_sample(self):
        self.button("Try the sample fleet").click()
        expect(self.page.get_by_role("heading", name="Synthetic sample fleet")).to_be_visible()

    def column(self, name):
        return self.page.locator(f"#rows [data-column={name}]").all_text_contents()

    def shows_assets(self, *names):
        expect(self.page.locator("#rows [data-column=asset]")).to_have_text(list(names))

    def cell(self, asset, column):
        return self.page.locator("#rows tr", has=self.button(asset)).locator(f"[data-column={column}]")

    def tab_to(self, target):
        for _ in range(40):
            self.page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    def reach(self, target):
        """By keyboard, and then all of it is on the screen."""
        self.tab_to(target)
        expect(target).to_be_in_viewport(ratio=0.98)
        assert self.page.locator("html").evaluate("page => page.scrollWidth <= page.clientWidth")
        return self.page.keyboard

    def sort_by(self, name):
        self.page.locator(f"#headings [data-column={name}] button").click()

    def count(self, state):
        return self.page.locator(f"#counts .{state} strong")

    def open_asset(self, name):
        self.button(name).click()
        expect(self.page.locator(".drivers .readings").first).to_be_attached()
        return self.page.get_by_role("dialog")

    def download(self):
        with self.page.expect_download() as download:
            self.page.locator("#download").click()
        return download.value.path().read_bytes().decode("utf-8-sig")

    @property
    def problem(self):
        return self.page.get_by_role("alert")


def fleet_file(predictor, assets):
    """CSV text from {id: readings}."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["asset", "cycle", *(channel.name for channel in predictor.spec.layout.channels)])
    for name, readings in assets.items():
        writer.writerows([name, cycle, *row] for cycle, row in enumerate(readings.tolist(), 1))
    return text.getvalue()


def replies(server, content, **options):
    """What the API says of a file, by asset."""
    reply = server.client.post("/predict/batch", content=content, params=options)
    return {item["asset_id"]: item for item in reply.raise_for_status().json()["items"]}


def shows(text, probability):
    """Whether a percentage on the page stands for this probability."""
    if probability < 0.01 or probability > 0.99:
        return text == ("<1%" if probability < 0.01 else ">99%")
    return abs(int(text.removesuffix("%")) - 100 * probability) <= 0.501


def figures(place):
    """The figures in a part of the page, by label."""
    expect(place.locator(".figures")).to_be_visible()
    return dict(
        zip(*(place.locator(f".figures {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True)
    )
