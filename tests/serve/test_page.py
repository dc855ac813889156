"""The page in Chromium, at a desktop's width and at a phone's."""

from pathlib import Path

import pytest
from browsing import chromium
from people import day, taught

import driftkeep as dk
from driftkeep.simulated import wearer

HOSTILE = "<script>document.title='ran'</script><img src=x>"
DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "ride.csv"));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser):
    """Opens the page, and checks afterwards that it fitted, never failed and asked no one else."""
    tabs, faults = [], []

    def open_page(served, width, **how):
        tabs.append(tab := browser.new_page(viewport={"width": width, "height": 900}, **how))
        own = served.address.partition("?")[0]
        tab.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: "400" in message.text or faults.append(message.text))
        tab.goto(served.address)
        return tab

    yield open_page
    for tab in tabs:
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert (tab.title(), tab.locator("img").count(), faults) == ("driftkeep", 0, [])
        tab.close()


def sees(tab, where, text):
    tab.locator(where).filter(has_text=text).wait_for()


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def at(tab, share):
    """The point on the model's ribbon at a share of the time on screen."""
    box = tab.locator("#stage").bounding_box()
    margin = 48 if box["width"] < 600 else 76
    return box["x"] + margin + share * (box["width"] - margin), box["y"] + 40


def test_review_by_keyboard_alone(serve, show):
    served = serve(taught(), day(1, ("walking", "cycling", "running", "cycling")).drop("label"))
    tab = show(served, 1280)
    sees(tab, "#suggestions", "unlike anything taught")
    press(tab, "s")
    sees(tab, "#chosen", "The model says unknown")
    press(tab, "n")
    tab.keyboard.type(HOSTILE)
    press(tab, "Enter")
    sees(tab, "#steps", f"Gained: {HOSTILE} 0% → 100%")
    sees(tab, "#events", HOSTILE)
    assert HOSTILE in dk.load(served.path).classes
    press(tab, "ArrowRight", *["ArrowRight"] * 4, "b")
    sees(tab, "#chosen", "The model says running. ")
    press(tab, "n")
    tab.keyboard.type("jogging\n")
    sees(tab, "#question", "“jogging” moves like “running”")
    tab.locator("#question-yes").press("Enter")
    sees(tab, "#steps", "running is now jogging for ann")
    press(tab, "u")
    sees(tab, "#toast", "Undone: running is now jogging")
    press(tab, *["+"] * 9)
    sees(tab, "#range", "· 0.5 s")
    press(tab, "0", "ArrowLeft", *["ArrowLeft"] * 19, "Shift+ArrowRight", "4")
    sees(tab, "#steps", "12.0 s of walking")
    with tab.expect_download() as download:
        tab.locator("#download").press("Enter")
    assert len(Path(download.value.path()).read_text().splitlines()) == 4


def test_a_dropped_file_is_labelled_with_the_mouse(serve, show):
    tab = show(served := serve(), 1280, color_scheme="dark")
    sees(tab, "#empty", "Drop a recording here")
    tab.evaluate(DROP, "hello")
    sees(tab, "#toast", "ride.csv")
    tab.evaluate(DROP, wearer([("walking", 40), ("running", 40)] * 2).drop("label").write_csv())
    sees(tab, "#suggestions", "unlike")
    assert tab.locator("#plot .scatterlayer .trace").count() >= 6
    tab.mouse.move(*at(tab, 0.05))
    tab.mouse.down()
    tab.mouse.move(*at(tab, 0.2), steps=3)
    tab.mouse.up()
    sees(tab, "#chosen", "24 s from 0:0")
    tab.fill("#name", "unknown")
    tab.click("#naming button")
    sees(tab, "#toast", "names no activity")
    tab.fill("#name", "walking")
    tab.click("#naming button")
    sees(tab, "#steps", "No labelled activity lost")
    tab.mouse.move(*at(tab, 0.62))
    sees(tab, "#tip", "walking")
    tab.mouse.click(*at(tab, 0.62))
    tab.click("#activities button")
    sees(tab, "#steps li:nth-child(2)", "24.0 s of walking")
    tab.mouse.move(*at(tab, 0.5))
    tab.mouse.wheel(0, -600)
    sees(tab, "#range", "· 26 s")
    assert served.answers(85, 115) == {"walking"}


def test_a_phone_teaches_with_its_buttons(serve, show):
    tab = show(served := serve(), 375, has_touch=True)
    assert f"token={served.token}" in tab.locator("#push-address").input_value()

    def does(activity, seconds, since):
        rows = wearer([(activity, seconds)], seed=since).drop("label")
        text = rows.with_columns(rows["time"] + since).write_csv()
        served.ask("samples", text, params={"subject": HOSTILE})

    does("walking", 4, since=0)
    sees(tab, "#now", HOSTILE)
    for since, activity in ((4, "walking"), (24, "running")):
        button = tab.locator("#buttons button", has_text=activity)
        button.tap()
        sees(tab, "#buttons [aria-pressed=true]", activity)
        does(activity, 20, since)
        assert button.bounding_box()["height"] >= 80
    button.press("Enter")
    sees(tab, "#toast", "of running")
    does("walking", 10, since=44)
    sees(tab, "#now-activity", "walking")
    assert dk.load(served.path).classes == ["running", "walking"]
    tab.tap("#to-review")
    sees(tab, "#suggestions", "walking")
    tab.touchscreen.tap(*at(tab, 0.65))
    sees(tab, "#chosen", "The model says running.")


def test_the_demo_says_that_its_wearer_is_simulated(serve, show):
    tab = show(serve(simulate=True), 375)
    sees(tab, "#simulated", "simulated")
    sees(tab, "#now", "Teach me")
    press(tab, "2")
    sees(tab, "#buttons [aria-pressed=true]", "walking")
    sees(tab, "#acts [aria-pressed=true]", "walking")
