"""The main path in a second browser."""

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import (
    element_to_be_clickable,
    text_to_be_present_in_element,
)
from selenium.webdriver.support.wait import WebDriverWait

from tests.serve.console.browsing import until
from tests.serve.fleet.calling import Fleet
from tests.serving import running


def test_a_planners_morning(tool, pump_model, pump, pump_file):
    options = webdriver.FirefoxOptions()
    options.binary_location = tool("firefox-esr")
    options.add_argument("--headless")
    driver = webdriver.FirefoxService(tool("geckodriver"))
    with running("--model", pump_model) as server, webdriver.Firefox(options, driver) as browser:
        fleet, wait = Fleet(server), WebDriverWait(browser, 60, 0.1)

        def press(selector):
            wait.until(element_to_be_clickable((By.CSS_SELECTOR, selector))).click()

        def see(selector, text):
            wait.until(text_to_be_present_in_element((By.CSS_SELECTOR, selector), text))

        fleet.post(until("worn", pump[:-10], ago=1) + until("new", pump[:60], ago=1))
        browser.get(server.url)
        press("#counts .critical")
        see("#shown", "1 to 1 of 1")
        press("#rows button")
        see(".life", "Critical since")
        press("#event-form button")
        see("#asset-state", "Overhauled")
        browser.refresh()
        press(".entries button")
        see("#asset-state", "Critical")
        assert fleet.state("worn") == ("critical", True)
        browser.back()
        press("#to-file")
        browser.find_element(By.ID, "file").send_keys(str(pump_file))
        see("#shown", "1 to 20 of 20")
        browser.refresh()
        see("#fleet-name", "pumps.csv")
