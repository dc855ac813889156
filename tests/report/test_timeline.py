import html

import numpy as np
import polars as pl
import pytest

from driftkeep import Event
from driftkeep.report import timeline_figure, timeline_page
from driftkeep.report.time_axis import TimeAxis, duration

TURNED = Event("virtual", "s0", 128.0, "The sensor sits turned.", 150.0, "day1")


def test_the_page_opens_with_what_happened():
    start = np.arange(60.0)
    predictions = pl.DataFrame(
        {"start": start, "end": start + 2, "predicted": ["walk"] * 45 + [None] * 15}
    ).with_columns(
        subject=pl.lit("s0"), recording=pl.lit("day1"), confidence=0.9, label=pl.lit("walk")
    )
    page = html.unescape(timeline_page(predictions, [TURNED]))
    assert (
        "In 1 min 1 s of recordings, the model saw walk (75%). "
        "Its answers match the labels 75.0% of the time. The sensor changed once."
    ) in page
    assert "2 min 8 s into day1, noticed 22 s later" in page


@pytest.mark.parametrize("clock", [True, False])
def test_an_event_is_marked_at_its_time_in_its_recording(make_predictions, clock):
    predictions = make_predictions(["a", "b"], windows=200, recordings=2, clock=clock)
    (axes,) = timeline_figure(predictions, [TURNED]).axes
    flag = next(text for text in axes.texts if text.get_text() == "1")
    assert flag.xy[0] == pytest.approx(0.75, abs=0.01)


def test_bars_lie_in_the_lane_of_their_activity(make_predictions):
    predictions = make_predictions(["a", "b"], windows=80).with_columns(predicted="label")
    (axes,) = timeline_figure(predictions).axes
    first, second = axes.collections[2].get_paths()
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "b", "confidence"]
    assert first.contains_points([(0.25, 0.1), (0.75, 0.1)]).tolist() == [True, False]
    assert second.contains_points([(0.25, 1.1), (0.75, 1.1)]).tolist() == [False, True]


def test_the_page_stays_small_for_days_of_data_and_hundreds_of_recordings(make_predictions):
    days = make_predictions(list("abcdef"), windows=135_000)
    study = make_predictions([f"c{n}" for n in range(200)], 10, 10, subjects=40, recordings=20)
    assert len(timeline_page(days)) < 1e6
    page = timeline_page(study, [Event("real", "s33", 1.0, "Changed.", recording="day3")])
    assert len(page) < 1e6
    assert "4 of 40 subjects are drawn" in page
    assert ">s33</text>" in page


def test_one_window_and_none(make_predictions):
    one = make_predictions(["a"], windows=1).with_columns(
        predicted=None, confidence=None, clock=None
    )
    assert "no activity that it knew" in timeline_page(one)
    assert "no whole window" in timeline_page(one.clear())


def test_a_long_gap_is_squeezed_and_the_new_day_is_named():
    axis = TimeAxis(np.array([0.0, 86_400.0]), np.array([600.0, 87_000.0]), is_clock=True)
    assert axis.place(86_400.0) == pytest.approx(0.5, abs=0.02)
    assert [label for label in axis.ticks(8)[1] if "Jan" in label] == [
        "00:00\n1 Jan",
        "00:00\n2 Jan",
    ]


def test_durations():
    expected = ["0 s", "45 s", "2 min 30 s", "1 h", "1 d 1 h"]
    assert list(map(duration, [0, 45, 150, 3601, 90_061])) == expected
