import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serve.console.browsing import TODAY, Console, until
from tests.serve.fleet.calling import Fleet
from tests.serving import running

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


# Playwright keeps an event loop running in this thread, so it must stop before other packages' tests.
@pytest.fixture(scope="package")
def browser(tool):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a URL. The test fails if the page throws, breaks its policy, or asks for anything outside it."""
    contexts, faults = [], []

    def open_page(url, path="/", **options):
        contexts.append(
            browser.new_context(
                **{"viewport": {"width": 1280, "height": 800}, "timezone_id": "UTC", **options}
            )
        )
        page = contexts[-1].new_page()

        def check_request(request):
            if not request.url.startswith((f"{url}/", "blob:", "data:")):
                faults.append(f"asked for {request.url}")

        def check_message(message):
            # Chromium logs each 4xx reply as an error, and tests of errors cause those.
            if message.type == "error" and not message.text.startswith("Failed to load resource"):
                faults.append(message.text)

        page.on("request", check_request)
        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(url + path)
        return Console(page)

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="package")
def server():
    """Its store stays empty."""
    with running() as started:
        yield started


@pytest.fixture(scope="package")
def plant(pump_model, pump):
    """A stored fleet with dates, whose readings run up to today. No test changes it."""
    with running("--model", pump_model) as started:
        fleet = Fleet(started)
        fleet.post(
            until("worn", pump[:-20])
            + until("spent", pump[:-6])
            + until("ageing", pump[:-95])
            + until("new", pump[:60])
            + until("quiet", pump[:70], ago=30)
            + until("late", pump[:-10], ago=40)
            + until("dead", 0 * pump[:50])
            + until("broken", pump[:-25], ago=20)
        )
        fleet.event("broken", "failure", time=str(TODAY))
        yield fleet


@pytest.fixture
def console(visit, server):
    return visit(server.url)


@pytest.fixture(scope="package")
def sample(server):
    return server.client.get("/sample.csv").text
