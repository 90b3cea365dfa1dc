"""What a person does on the page, and what they see."""

from playwright.sync_api import expect

from fewface.collection import Collection

PROXY_NAME = "photos.example.org"
PHONE = {"viewport": {"width": 340, "height": 640}, "is_mobile": True, "has_touch": True}


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def choose(page, *pictures, button="Choose photos"):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(pictures)


def drop(page, *paths):
    """Drags files or folders in from the desktop."""
    expect(page.get_by_role("navigation")).to_be_visible()
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    browser = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def open_person(page, name):
    page.locator(".card").get_by_text(name, exact=True).click()


def add_person(page, name, *pictures):
    """Fills in the dialog, short of Save."""
    go(page, "People")
    press(page, "Add a person")
    page.locator("#adding-name").fill(name)
    if pictures:
        choose(page, *pictures)


def answer(page, button):
    press(page.locator(".question"), button)


def verdict(page):
    return page.locator(".verdict h3")


def names_in_picture(page):
    return page.locator(".box bdi")


def give_name(page, name):
    page.locator("#face-name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#details progress")).to_have_count(0)


def messages(page):
    return page.locator("#messages")


def undo(page):
    button = page.get_by_role("button", name="Undo").element_handle()
    button.click()
    wait_until(page, lambda: not button.evaluate("button => button.isConnected"))


def photos_by_name(server):
    return {label: len(photos) for label, photos in server.listed().items()}


def check_album(page, server, name, files, tiles=None):
    """Both `search` and the person's album, which is left open, hold just these files."""
    while page.locator("dialog[open]").count():
        page.keyboard.press("Escape")
    go(page, "People")
    open_person(page, name)
    expect(page.locator("#album-title")).to_contain_text(f"Found in {len(files)} ")
    shown = page.locator("#album-faces li small:first-of-type")
    expect(shown).to_have_count(len(files) if tiles is None else tiles)
    assert set(shown.all_inner_texts()) <= set(files)
    hits = Collection(server.people).search(name)
    assert sorted(hit.file.name for hit in hits) == sorted(files)


def poll(page):
    """Has the page ask the server now, as it does every few seconds."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def stop_polling(page):
    """The page then learns of a change only by being refused, as in the seconds between polls."""
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")


def hold_requests(page, pattern):
    """As a server that hangs: the requests are never answered. Gives the list of them."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def lose_answers(page, pattern, times=None):
    """The requests reach the server, and their answers never come back."""
    page.route(pattern, lambda route: route.fetch() and route.abort(), times=times)


def withhold_answers(page, pattern, after=0):
    """Requests are done, but only the first few are answered. Gives the list of those done."""
    done = []

    def withhold(route):
        done.append(route.fetch())
        if len(done) <= after:
            route.fulfill(response=done[-1])

    page.route(pattern, withhold)
    return done


def wait_until(page, condition):
    for _ in range(600):
        if condition():
            return
        page.wait_for_timeout(50)
    raise TimeoutError


def fits_the_screen(page):
    widest = "Math.max(...[...document.querySelectorAll('html, dialog')].map(e => e.scrollWidth))"
    return page.evaluate(widest) <= page.viewport_size["width"]


def is_on_top(locator):
    """Whether the middle of an element is on the screen, with nothing over it."""
    return locator.evaluate("""element => {
        const {x, y, width, height} = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }""")


def camera_showing(jpeg, folder):
    """Chromium's arguments for a camera that sees one picture."""
    (film := folder / "film.mjpeg").write_bytes(jpeg.read_bytes())
    return ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"]
