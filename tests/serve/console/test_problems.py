from playwright.sync_api import expect

from tests.serve.console.browsing import fleet_file
from wearline.limits import MAX_BODY, MAX_ITEMS


def test_a_bad_file_is_explained_and_the_last_fleet_is_not_left_showing(console, sample):
    console.try_sample()
    for name, content, words in [
        ("other.csv", "a,b\n1,2\n3,4\n", "other.csv has none of the model's sensors"),
        ("empty.csv", "", "empty.csv "),
        ("request.json", '{"items": []}', "request.json looks like JSON"),
        ("book.xlsx", "PK\x03\x04", "Cannot read book.xlsx"),
        ("book.ods", "PK", "wearline score"),
    ]:
        console.choose(content, name)
        expect(console.problem).to_contain_text(words)
        expect(console.page.get_by_role("table")).to_have_count(0)
    console.score(sample)
    expect(console.problem).to_have_count(0)


def test_a_file_over_the_size_limit_is_not_sent(console, tmp_path):
    methods = set()
    console.page.on("request", lambda request: methods.add(request.method))
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BODY + 1)
    console.choose(tmp_path / "huge.csv")
    expect(console.problem).to_contain_text("huge.csv is 32.1 MiB, and the service takes 32 MiB.")
    expect(console.problem).to_contain_text("wearline score")
    assert methods == {"GET"}


def test_a_file_of_too_many_assets_is_pointed_to_the_command(console, predictor, life):
    console.choose(fleet_file(predictor, dict.fromkeys(range(MAX_ITEMS + 1), life[:1])))
    expect(console.problem).to_contain_text("fleet.csv has over 5,000 assets.")
    expect(console.problem).to_contain_text("wearline score")


def test_long_work_shows_progress_and_can_be_cancelled(console, sample):
    console.page.route("**/predict/batch?*", lambda route: None)
    with console.page.expect_request("**/predict/batch?*"):
        console.choose(sample)
    expect(console.page.get_by_role("progressbar", name="Scoring the file")).to_be_visible()
    with console.page.expect_event("requestfailed"):
        console.button("Cancel").click()
    expect(console.page.get_by_role("progressbar")).to_have_count(0)
    expect(console.problem).to_have_count(0)


def test_a_lost_connection_leaves_the_table_true_to_its_horizon(console):
    console.try_sample()
    console.page.context.set_offline(True)
    horizon = console.page.get_by_label("Failures within")
    horizon.fill("60")
    horizon.press("Enter")
    expect(console.problem).to_contain_text("The service cannot be reached.")
    expect(horizon).to_have_value("30")
    expect(console.button("Fails within 30")).to_be_visible()


def test_a_proxys_own_pages_are_put_in_plain_words(console, sample):
    for status, words in [(502, "status 502"), (413, "wearline score"), (200, "did not come from Wearline")]:
        console.page.route(
            "**/predict/batch?*", lambda route, _, status=status: route.fulfill(status=status, body="<html>")
        )
        console.choose(sample)
        expect(console.problem).to_contain_text(words)
