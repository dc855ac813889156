import json
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
from exporting import FORMAT_1, SIX, brisk, cohort, frozen, quick, samples
from people import day
from store.format1.make import asked

import driftkeep as dk
from driftkeep.export import graph


@cache
def session(model, subject=None):
    return onnxruntime.InferenceSession(graph.serialised(frozen(model(), subject)))


def format_1():
    return dk.load(FORMAT_1)


def chances(runtime, rows):
    return runtime.run(["probabilities"], {"samples": rows})[0]


def assert_as_python(runtime, model, frame):
    expected = model.predict(frame, smooth=False, unknown=False)
    classes = json.loads(runtime.get_modelmeta().custom_metadata_map["classes"])
    found = chances(runtime, samples(frame))
    assert [classes[best] for best in found.argmax(axis=1)] == expected["predicted"].to_list()
    np.testing.assert_allclose(found.max(axis=1), expected["confidence"], atol=5e-3)


def test_a_stranger_gets_pythons_answers():
    assert_as_python(session(cohort), cohort(), day(9, SIX, 11, person=7, subject="new"))


@pytest.mark.parametrize("count", [6, 7, 20, 50, 51, 52, 53, 64, 77, 78, 500, 803])
def test_there_is_a_row_for_each_of_predict_at_edges_and_in_clips(count):
    assert_as_python(session(quick), quick(), brisk(1).head(count))


@pytest.mark.parametrize("count", [0, 1, 5])
def test_too_short_a_signal_has_no_row(count):
    assert chances(session(quick), np.ones((count, 5), np.float32)).shape == (0, 3)


@pytest.mark.parametrize("who", ["ann", "bob"])
def test_a_subject_of_a_format_1_model_keeps_their_meanings_and_calibration(who):
    assert_as_python(session(format_1, who), format_1(), asked()[who])


def test_missing_and_wild_samples_spoil_no_other_window():
    rows = samples(day(9, SIX, 11))
    clean = chances(session(cohort), rows)
    rows[0, 1], rows[300, 2], rows[1000], rows[2000:2400] = np.nan, np.inf, 3e38, np.nan
    found = chances(session(cohort), rows)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    assert (found.argmax(axis=1) == clean.argmax(axis=1))[:13].all()
    np.testing.assert_allclose(found[40:], clean[40:], atol=1e-5)
    assert np.isfinite(chances(session(cohort), rows * np.nan)).all()


def test_the_file_is_standard_and_says_how_to_feed_it_and_names_nobody(tmp_path):
    result = cohort().export(tmp_path / "m.onnx", subject="wearer 1")
    content = (tmp_path / "m.onnx").read_bytes()
    assert (result.agreement, result.flash, result.personal) == (1, len(content), True)
    onnx.checker.check_model(model := onnx.load_from_string(content), full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    facts = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert facts.pop("channels") == ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"]
    assert facts == {"classes": sorted(SIX), "rate": 50, "window": 2.56, "hop": 1.28, "start": 0}
    assert b"wearer" not in content.lower()
