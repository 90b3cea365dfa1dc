"""One pass through the page in the system's Firefox, which Playwright cannot drive."""

import shutil

import pytest

marionette = pytest.importorskip("marionette_driver.marionette")

# Only the server's address is reached, and that needs no look-up.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}
FAKE_CAMERA = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}


class Firefox:
    def __init__(self, driver):
        self.driver = driver
        driver.timeout.implicit = 60

    def find(self, path):
        """Waits for an element, by its XPath."""
        return self.driver.find_element("xpath", path)

    def press(self, words, within=""):
        self.find(f"{within}//button[normalize-space() = '{words}']").click()

    def type(self, id, text):
        self.find(f"//input[@id = '{id}']").send_keys(text)


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on the PATH")
    driver = marionette.Marionette(
        bin=program,
        port=0,
        headless=True,
        prefs=OFFLINE | FAKE_CAMERA,
        gecko_log=str(tmp_path / "firefox.log"),
    )
    try:
        # The page keeps its file inputs hidden, behind buttons.
        driver.start_session({"strictFileInteractability": False})
        yield Firefox(driver)
    finally:
        driver.cleanup()


def test_naming_searching_forgetting_and_the_camera(server, firefox, orl):
    firefox.driver.navigate(f"{server.address}#token={server.token}")
    firefox.find("//section[@id = 'recognise' and not(@hidden)]")
    firefox.type("probe-files", str(orl / "s20/1.pgm"))
    firefox.type("face-name", "Łukasz Wałęsa")
    firefox.press("Save")
    firefox.find("//*[@class = 'label']/bdi[. = 'Łukasz Wałęsa']")
    assert "Łukasz Wałęsa" in server.listed()

    firefox.press("Camera")
    firefox.find("//*[@id = 'summary' and not(. = 'Live view')][//video]")
    firefox.press("Stop the camera")

    firefox.find("//nav/a[@href = '#people']").click()
    firefox.find("//section[@id = 'people' and not(@hidden)]")
    firefox.type("search", "walesa")
    firefox.find("//ul[@id = 'cards' and count(li) = 1]//button[.//img[@src]]").click()
    firefox.press("Forget")
    firefox.press("Forget", within="//dialog[@class = 'question']")
    assert firefox.find("//*[@id = 'messages']//span[starts-with(., 'Forgot')]").is_displayed()
    assert len(server.listed()) == 12
