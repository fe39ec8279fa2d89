"""The console behind a key, under a prefix, with another model and on a phone."""

import pytest
from playwright.sync_api import expect

from tests.serve.console.browsing import fleet_file
from tests.serving import running


def test_it_asks_for_the_key_stores_it_nowhere_and_records_nothing(visit, life):
    with running(api_key="right-key") as server:
        console = visit(server.url)
        page, field = console.page, console.page.get_by_label("API key", exact=True)
        expect(field).to_be_focused()
        console.button("Cancel").last.click()
        expect(console.problem).to_contain_text("needs an API key")

        console.button("Try the sample fleet").click()
        field.fill("wrong-ключ")
        field.press("Enter")
        expect(console.problem).to_contain_text("not accepted")
        field.fill("right-key")
        field.press("Enter")
        expect(page.get_by_role("table")).to_be_visible()
        urgent = console.column("asset")[0]
        console.open_asset(urgent)

        assert page.context.storage_state() == {"cookies": [], "origins": []}
        assert page.evaluate("sessionStorage.length") == 0
        assert urgent not in server.client.get("/metrics").text
        server.client.post("/predict", json={"asset_id": urgent, "window": life[:-3].tolist()})
        assert urgent in server.client.get("/metrics").text


def test_it_takes_names_thresholds_and_units_from_the_model(visit, pump_model):
    with running("--model", pump_model) as server:
        model = server.client.get("/model").json()
        critical, healthy = model["thresholds"]["critical"], model["thresholds"]["healthy"]
        console = visit(server.url)
        page = console.page
        console.try_sample()
        expect(page.get_by_role("banner")).to_contain_text(f"{model['name']} · {model['version']}")
        expect(page.locator("#counts")).to_contain_text(f"{critical + 1} to {healthy} days left")
        expect(page.get_by_label("Failures within")).to_have_attribute("max", str(healthy))
        assert console.column("age") == []

        view = console.open_asset(console.column("asset")[0])
        expect(view).to_contain_text("By date")
        drivers = set(view.get_by_role("heading", level=4).all_text_contents())
        assert drivers <= {channel["description"] or channel["name"] for channel in model["channels"]}
        for word in ("cycle", "null", "undefined", "NaN"):
            assert word not in page.locator("body").inner_text()


def test_it_works_under_a_path_prefix(visit, server):
    def strip_prefix(route):
        route.continue_(url=route.request.url.replace("/plant/wearline", "", 1))

    console = visit(f"{server.url}/plant/wearline")
    console.page.route("**/plant/wearline/**", strip_prefix)
    console.page.reload()
    console.try_sample()
    expect(console.open_asset("SIM-001")).to_contain_text("Remaining life and state over time")


@pytest.mark.parametrize("spacing", ["normal", "0.15em"], ids=["this font", "a far wider one"])
@pytest.mark.parametrize("width", [320, 700, 1060, 1100])
def test_nothing_runs_off_a_small_screen(visit, server, predictor, life, width, spacing):
    console = visit(server.url, viewport={"width": width, "height": 700})
    console.page.evaluate(
        """spacing => {
            const sheet = new CSSStyleSheet();
            sheet.replaceSync(`* { letter-spacing: ${spacing} !important }`);
            document.adoptedStyleSheets = [sheet];
        }""",
        spacing,
    )
    name = "W" * 128
    console.score(fleet_file(predictor, {name: life[:-15], "new": life[:40], "dead": 0 * life}))
    fits = "element => element.scrollWidth <= element.clientWidth"
    assert console.page.locator("html").evaluate(fits)
    assert console.page.locator("#ranking").evaluate(fits)
    view = console.open_asset(name)
    assert view.evaluate(fits)
    assert view.locator(".sheet").evaluate(fits)


def test_the_browser_enforces_the_policy(browser, server):
    with browser.new_page() as page:
        page.goto(server.url)
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b>markup</b>'")


def test_the_api_docs_render_from_this_host_alone(visit, server):
    """`visit` fails the test if any other host is asked."""
    console = visit(server.url)
    console.page.get_by_role("link", name="API docs").first.click()
    console.page.locator('[data-path="/predict/batch"]').click()
    expect(console.page.get_by_role("button", name="Try it out")).to_be_visible()


def test_the_api_page_works_under_a_path_prefix(browser, server):
    asked, page = [], browser.new_page()

    def strip_prefix(route):
        asked.append(route.request.url)
        route.continue_(url=route.request.url.replace("/plant/wearline", "", 1))

    page.route("**/*", strip_prefix)
    page.goto(f"{server.url}/plant/wearline/docs")
    page.get_by_text("/healthz", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"live": true')
    page.close()
    assert all(url.startswith(f"{server.url}/plant/wearline/") for url in asked)
