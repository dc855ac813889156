import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from exporting import (
    FORMAT_1,
    SIX,
    asked,
    brisk,
    built,
    cohort,
    frozen,
    lines,
    need,
    quick,
    run,
    samples,
    written,
)
from people import day
from store.format1 import make

import driftkeep as dk
from benchmarks import export_board
from driftkeep.export import trial
from driftkeep.features import plain
from driftkeep.simulated import wearer

SANITISED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
STRANGER = {"person": 7, "subject": "new"}


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    need("cc")
    written(cohort(), folder := tmp_path_factory.mktemp("six"))
    return built(folder, *SANITISED)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    need("cc")
    written(quick(), folder := tmp_path_factory.mktemp("odd"))
    return built(folder, *SANITISED)


def assert_same(found, expected):
    assert found["predicted"].to_list() == expected["predicted"].to_list()
    np.testing.assert_allclose(found["start", "end"], expected["start", "end"], atol=1e-5)
    np.testing.assert_allclose(found["confidence"], expected["confidence"], atol=0.03)


def share(program, frame, label, *options):
    return (asked(program, frame, *options)["predicted"] == label).mean()


@pytest.mark.parametrize(("name", "model"), [("six", cohort), ("odd", quick)])
def test_the_features_are_those_of_the_plain_statement(request, name, model):
    probe = built(request.getfixturevalue(name).parent, main=Path(__file__).with_name("probe.c"))
    windows = trial.simulated_windows(model().memory.layout, 8)
    windows[0], windows[1] = 0, windows[1] / 10
    raw = subprocess.run(probe, input=windows.swapaxes(1, 2).tobytes(), capture_output=True).stdout
    expected = plain.features(model().memory.features.recipe(), windows.astype(float))
    np.testing.assert_allclose(np.frombuffer(raw, np.float32), expected.ravel(), atol=1e-3)


def test_a_stranger_gets_pythons_answers(six):
    frame = day(9, SIX, 11, **STRANGER)
    expected = cohort().predict(frame, smooth=False, unknown=False)
    assert_same(asked(six, frame, "--no-unknown"), expected)


@pytest.mark.parametrize("count", [6, 20, 50, 51, 52, 53, 64, 77, 78, 803])
def test_there_is_an_answer_for_each_of_predict_at_edges_and_in_clips(odd, count):
    frame = brisk(1).head(count)
    assert_same(asked(odd, frame), quick().predict(frame, smooth=False))


def test_smoothing_and_unknown_are_those_of_a_live_stream(odd):
    shaken = brisk(2).with_columns(
        pl.col("^acc_.*$") + 9 * (pl.col("time") * 40).sin() * pl.col("time").is_between(15, 25)
    )
    live = dk.Live(quick(), smooth=1.3, frozen=True)
    expected = pl.DataFrame(live.push(shaken.drop("label")).windows + live.close().windows)
    assert 0.1 < (expected["predicted"] == "unknown").mean() < 0.5
    assert_same(asked(odd, shaken, "--smooth", "1.3"), expected)


def test_missing_samples_are_bridged_and_a_gap_starts_afresh(six):
    lost = pl.int_range(pl.len()).is_in([0, 200, 201, *range(900, 1000)])
    frame = day(9, SIX, 8, **STRANGER).with_columns(acc_y=pl.when(~lost).then("acc_y"))
    found = asked(six, frame, "--no-unknown")
    expected = cohort().predict(frame.slice(1), smooth=False, unknown=False)
    assert found["predicted"].equals(expected["predicted"])
    np.testing.assert_allclose(found["start"], expected["start"] + 0.02, atol=1e-5)


def test_wild_samples_do_no_harm_even_when_they_are_taught(six):
    random = np.random.default_rng(0)
    wild = random.choice([np.nan, np.inf, 3e38, -3e38, 16, -16, 0, 1e-40], (900, 6))
    wild[300:] = np.nan_to_num(wild[300:], posinf=16)
    wild[700:] = 16
    taught = "".join(",".join(map(str, row)) + ",odd\n" for row in wild)
    walk = lines(day(9, ["walking"], 20, **STRANGER))
    found = asked(six, taught + walk, "--teach", "--smooth", "3")
    assert found["confidence"].is_between(0, 1).all()
    assert set(found["predicted"].tail(10)) == {"walking"}


def test_a_spare_class_is_taught_saved_and_no_longer_unknown(six, tmp_path):
    fast = [wearer([("running", 150)], seed=seed, rate=10) for seed in (1, 2)]
    saved, usual = ("--wearer", tmp_path / "wearer.bin"), day(9, SIX, 11, **STRANGER)
    assert share(six, fast[1], "unknown") > 0.9
    asked(six, lines(fast[0].with_columns(label=pl.lit("shaking")), labels=True), "--teach", *saved)
    assert share(six, fast[1], "shaking", *saved) == 1
    before, after = (asked(six, usual, *options)["predicted"] for options in ((), saved))
    assert before.equals(after)
    content = bytearray(saved[1].read_bytes())
    content[100] ^= 1
    saved[1].write_bytes(content)
    assert "damaged" in run(six, "", *saved, status=2)


def test_a_known_class_keeps_two_taught_ways_beside_the_models_own(six, tmp_path):
    def ways(seed):
        frames = [
            wearer([("cycling", 30)], seed=seed),
            wearer([("running", 150)], seed=seed, rate=10),
        ]
        return [frame.with_columns(label=pl.lit("stairs")) for frame in frames]

    saved = ("--wearer", tmp_path / "wearer.bin")
    for way in ways(1):
        assert share(six, way, "stairs") < 0.1
        asked(six, lines(way, labels=True), "--teach", *saved)
    for way in (*ways(2), wearer([("stairs", 20)], seed=3)):
        assert share(six, way, "stairs", *saved) == 1


def test_a_subject_of_a_format_1_model_keeps_their_calibration(tmp_path):
    need("cc")
    model, frame = dk.load(FORMAT_1), make.asked()["bob"]
    written(model, tmp_path, "bob")
    program = built(tmp_path, "-O1", "-ffast-math")
    assert "passed" in run(program, "", "--self-test")
    assert_same(asked(program, frame), model.predict(frame, smooth=False))


def test_a_label_stays_text_and_nobody_is_named(tmp_path):
    need("cc")
    names = {"walking": '"}; */ ??/ %s\\', "sitting": "=1+1", "running": "läuft, 走る"}
    model = dk.Recognizer(window=0.5)
    frame = day(0, list(names), 6, subject="Annika", **names).select(
        "time", "label", "subject", pulse="acc_x"
    )
    model.learn(frame)
    result = model.export(tmp_path, "C", "annika", check=frame)
    assert result.agreement == 1
    assert not any("annika" in file.read_text("utf-8").lower() for file in result.files)
    found = asked(built(tmp_path), frame, "--no-unknown")["predicted"]
    assert set(found) == {names["walking"], "'=1+1", names["running"]}


@pytest.mark.parametrize("line", ["1,2,3", "0.02,1,2,3,4,5,6", "1;2;3;4;5;6", "1,2,3,4,5,six"])
def test_the_example_refuses_a_line_that_is_no_sample(six, line):
    header = "\ufeffacc_x,acc_y,acc_z,gyro_x,gyro_y,gyro_z\r\n\r\n"
    assert run(six, header + line, status=2).startswith("line 3: expected numbers")


def test_the_self_test_notices_a_changed_table(tmp_path):
    need("cc")
    written(quick(), tmp_path)
    model = tmp_path / "driftkeep_model.h"
    model.write_text(model.read_text().replace("DK_POWER_FLOOR 0.001f", "DK_POWER_FLOOR 0.1f"))
    done = subprocess.run([built(tmp_path), "--self-test"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "The self-test failed at step 2.\n")


def test_it_fits_a_cortex_m4f_and_passes_there(tmp_path):
    need(*export_board.TOOLS)
    model = dk.Recognizer.from_state(cohort().state())
    # The largest case: a wearer with as many prototypes of their own as a model keeps.
    model.learn(pl.concat(day(n, SIX, 12, subject="Wearer 0") for n in range(10, 18)))
    assert len(frozen(model, "Wearer 0").predictor.basis) == 6 * 9
    flash, ram = written(model, tmp_path, "Wearer 0")
    assert export_board.self_test(tmp_path) == 0
    cost = export_board.cost(tmp_path, samples(wearer([("running", 150)], rate=10)))
    assert 0.95 * flash < cost.flash <= flash <= 128 << 10
    assert 0.95 * ram < cost.ram <= ram <= 48 << 10
    assert 1e5 < cost.instructions <= 3e6
