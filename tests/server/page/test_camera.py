"""Chromium's fake camera, showing real faces."""

from contextlib import closing

from playwright.sync_api import expect

from tests.server.page.steps import (
    add_person,
    camera_showing,
    choose,
    give_name,
    go,
    hold_requests,
    names_in_picture,
    press,
    verdict,
)


def enrol_by_camera(page, name, width):
    add_person(page, name)
    press(page, "Use the camera")
    expect(page.locator("video")).to_have_js_property("videoWidth", width)
    page.get_by_role("button", name="Take a photo").dblclick(delay=100)
    expect(page.locator("#waiting li")).to_have_count(1)
    press(page, "Save")
    expect(page.locator(".card .name")).to_have_text([name])


def test_the_camera_enrols_and_recognises(filming, serve, empty, visit):
    page = visit(serve(empty), **filming)
    enrol_by_camera(page, "Ada", width=480)

    go(page, "Recognise")
    press(page, "Use the camera")
    expect(names_in_picture(page)).to_have_text(["Ada", "Unknown"])
    ada, other = (box.bounding_box() for box in page.locator(".box").all())
    assert other["x"] < ada["x"], "The boxes follow the mirrored view."
    track = page.locator("video").evaluate_handle("video => video.srcObject.getTracks()[0]")
    page.locator(".box").last.click()
    give_name(page, "Bea")
    expect(names_in_picture(page)).to_have_text(["Ada", "Bea"])
    assert track.evaluate("track => track.readyState") == "ended"


def test_the_live_view_outlasts_a_server_that_falters(filming, serve, empty, visit, pair):
    server = serve(empty)
    server.people.enroll("Ada", pair)
    page = visit(server, **filming)
    press(page, "Use the camera")
    expect(names_in_picture(page)).to_have_text(["Ada", "Unknown"])
    held = hold_requests(page, "**/api/identify")
    expect(page.get_by_text("Waiting for fewface")).to_be_visible()
    expect(page.get_by_text("Ada").filter(visible=True)).to_have_count(0)
    held[0].abort()
    page.unroute_all()
    expect(names_in_picture(page)).to_have_text(["Ada", "Unknown"])


def test_a_double_click_on_stop_leaves_the_camera_off(filming, server, visit, orl):
    page = visit(server, **filming)
    choose(page, orl / "s1/1.pgm")
    camera = page.get_by_role("button", name="Camera", exact=True)
    place = camera.bounding_box()
    camera.click()
    stop = page.locator("#stop-live").bounding_box()
    x = max(place["x"], stop["x"]) + 2
    assert x < min(each["x"] + each["width"] for each in (place, stop)), "They do not overlap."
    page.mouse.dblclick(x, stop["y"] + stop["height"] / 2)
    expect(verdict(page)).to_have_text("s1")
    expect(page.locator("video")).to_have_count(0)


def test_someone_enrolled_by_camera_is_known_in_another_photo(
    weights, shared_data, launch_browser, serve, empty, visit, tmp_path
):
    london = shared_data / "london"
    with closing(launch_browser(*camera_showing(london / "neutral/001.jpg", tmp_path))) as browser:
        page = visit(serve(empty), using=browser, permissions=["camera"])
        enrol_by_camera(page, "Ada", width=540)
        go(page, "Recognise")
        choose(page, london / "smiling/001.jpg", london / "smiling/002.jpg")
        expect(page.locator("#film small")).to_have_text(["Ada", "1 unknown"])
