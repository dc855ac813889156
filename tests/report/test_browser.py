"""The pages as a browser shows them."""

import numpy as np
import polars as pl
import pytest
from browsing import chromium
from diaries import simulated_diary
from people import day, taught
from sklearn.linear_model import SGDRegressor
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from driftkeep import Event
from driftkeep.evaluation import evaluate
from driftkeep.report import diary_page, evaluation_page, score_page, timeline_page

HOSTILE = [
    "<script>document.title='ran'</script>",
    "<img src=x.png>",
    "</svg><b>x</b>",
    r"$\frac{$",
    "_歩く",
    "{{ 7 * 7 }}",
]
TEXT_BOXES = """() => {
    const boxes = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const node = walker.currentNode, range = document.createRange();
        range.selectNodeContents(node);
        const svg = node.parentElement.closest("svg");
        const scale = svg ? svg.getScreenCTM().a : 1;
        const size = scale * parseFloat(getComputedStyle(node.parentElement).fontSize);
        const frame = svg?.getBoundingClientRect();
        for (const box of node.data.trim() && size ? range.getClientRects() : []) {
            const isCut = !!svg && (box.left < frame.left - 1 || box.right > frame.right + 1
                || box.top < frame.top - 1 || box.bottom > frame.bottom + 1);
            const scroller = node.parentElement.closest(".scroll")?.getBoundingClientRect();
            const right = Math.min(box.right, scroller?.right ?? Infinity);
            if (right > box.left)
                boxes.push([node.data, size, isCut, box.left, box.top, right, box.bottom]);
        }
    }
    return boxes;
}"""


def names(count):
    return [f"walking_uphill_{index}" if index % 3 else f"rest {index}" for index in range(count)]


def evaluated(classes, methods=None, target="label"):
    """Simulated clusters, one for each class."""
    random = np.random.default_rng(0)
    index = np.arange(8 * 4 * len(classes))
    code = index % len(classes)
    x = random.normal(size=(len(classes), 4))[code] + random.normal(0, 0.5, (len(index), 4))
    subjects = [f"person {number}" for number in index // (4 * len(classes))]
    table = pl.DataFrame(x).with_columns(subject=pl.Series(subjects), label=np.array(classes)[code])
    groups = pl.DataFrame({"subject": ["person 3", "person 7"], classes[0]: classes[1:3]})
    methods = methods or [GaussianNB(), BernoulliNB()]
    stages = "class" if target == "label" else "time"
    return evaluate(table, stages, methods, 2, target=target, groups=groups, block=512, jobs=1)


def events(sentence="Something changed."):
    times = {"new_class": [0, 9, 50], "virtual": [300], "real": [520], "recalled": [760]}
    return [
        Event(kind, "s0", time, sentence, recording="day0", undo=sentence)
        for kind in times
        for time in times[kind]
    ]


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    """Opens a page at some width, and checks afterwards that it asked for nothing else."""
    path = tmp_path_factory.mktemp("pages") / "page.html"
    with chromium() as browser:
        tab, noise = browser.new_page(offline=True), []
        tab.on("request", lambda request: noise.append(request.url))
        tab.on("console", lambda message: noise.append(message.text))

        def open_page(page, width):
            noise.clear()
            path.write_text(page, encoding="utf-8")
            tab.set_viewport_size({"width": width, "height": 800})
            tab.goto(path.as_uri())
            tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert noise == [path.as_uri()]
            return tab

        yield open_page


def assert_readable(show, page):
    for width in (1280, 800, 375):
        tab = show(page, width)
        texts, sizes, cut, *edges = map(np.array, zip(*tab.evaluate(TEXT_BOXES), strict=True))
        left, top, right, bottom = edges
        across = np.minimum.outer(right, right) - np.maximum.outer(left, left)
        down = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
        # A line's box is a few pixels taller than its letters.
        overlaps = np.argwhere(np.triu((across > 2.5) & (down > 2.5), 1))
        assert texts[overlaps].tolist() == []
        assert texts[cut | (sizes < 8)].tolist() == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("classes", [6, 19, 40])
def test_the_evaluation_is_readable(show, classes):
    assert_readable(show, evaluation_page(evaluated(names(classes))))


def test_a_regression_is_readable(show):
    page = evaluation_page(evaluated(names(6), SGDRegressor(), target="column_0"))
    assert "Final RMSE" in page
    assert_readable(show, page)


@pytest.mark.parametrize("classes", [6, 19])
def test_the_timeline_is_readable(show, make_predictions, classes):
    predictions = make_predictions(names(classes), subjects=2, recordings=3)
    assert_readable(show, timeline_page(predictions, events()))


def test_a_cohort_s_diary_is_readable_and_fits_the_paper(show):
    diary = simulated_diary(names(19), 10, ("s0", "s1"), events()[3:4])
    page = diary_page(diary)
    assert_readable(show, page)
    tab = show(page, 690)  # A4 within its margins
    tab.emulate_media(media="print")
    width = tab.evaluate("document.documentElement.scrollWidth")
    tab.emulate_media(media="screen")
    assert width <= 690
    assert tab.locator(".strip").count() == 20
    assert tab.locator(".new-sheet h2").all_text_contents() == ["s0", "s1"]
    assert tab.locator("h3").all_text_contents() == ["Sensor changed on 2 March 2026"]


def test_a_score_is_readable_and_its_labels_stay_text(show):
    frame = day(1, running=HOSTILE[0], sitting=HOSTILE[2])
    page = score_page(taught().score(pl.concat([frame, day(2, subject=HOSTILE[1])])))
    assert show(page, 1280).locator("script, img, b").count() == 0
    assert_readable(show, page)


@pytest.mark.parametrize("kind", ["evaluation", "timeline", "diary"])
def test_users_text_stays_text(show, make_predictions, kind):
    script = HOSTILE[0]
    if kind == "evaluation":
        page = evaluation_page(evaluated(HOSTILE, dict.fromkeys(HOSTILE, GaussianNB())), script)
    elif kind == "diary":
        page = diary_page(simulated_diary(HOSTILE, 8, ["s0"], events(script)[3:4]), script)
    else:
        page = timeline_page(make_predictions(HOSTILE), events(script), script, script)
    tab = show(page, 1280)
    assert tab.title() == script
    assert tab.locator("script, img, b").count() == 0
    assert set(HOSTILE) <= set(tab.locator("td").all_text_contents())
    assert set(HOSTILE[1:]) <= set(tab.locator("svg text").all_text_contents())
    assert_readable(show, page)
