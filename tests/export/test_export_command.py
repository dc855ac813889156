import json
from pathlib import Path

import pytest
from exporting import FORMAT_1, brisk, need, quick

import driftkeep as dk


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick().save("me.dk")


def test_it_says_what_it_wrote_and_measured(cli):
    need("cc")
    brisk(1).write_csv("april.csv")
    said = cli("export", "april.csv", "--model", "me.dk", "--to", "c", "--out", "firmware").stdout
    assert "driftkeep_model.c" in said and "KiB of flash" in said and "of your recordings" in said
    assert "Python's label for 100.00%" in said


def test_with_no_compiler_it_writes_the_c_over_its_last_and_claims_no_agreement(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    command = ("export", "--model", "me.dk", "--to", "c", "--out", "firmware")
    assert "not compared" in cli(*command).stdout
    facts = json.loads(cli(*command, "--json").stdout)
    assert facts["agreement"] is None
    assert sorted(map(Path, facts["files"])) == sorted(Path("firmware").iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--to tflite --out x", "'onnx' or 'c', not 'tflite'"),
        ("--to c --out x --subject zed", "no subject 'zed'"),
        ("--to c --out me.dk", "would be overwritten"),
        ("--to c --out notes/README.md", "is a file"),
        ("--to c --out notes", "README.md is not from an export"),
        ("--to c --out no/where", "a folder that exists"),
        ("--to c --out x --rate 50", "--rate says how to read a FILE"),
    ],
)
def test_a_slip_is_refused_and_costs_no_file(cli, arguments, cause):
    Path("notes").mkdir()
    Path("notes/README.md").write_text("mine")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert cause in cli("export", "--model", "me.dk", *arguments.split(), status=2).stderr
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.parametrize(
    ("name", "cause"), [("classifier", "feature tables"), ("neural", "neural")]
)
def test_other_kinds_of_model_are_refused_by_name(cli, name, cause):
    if name == "neural":
        pytest.importorskip("torch", reason="a neural model needs the torch extra")
    model = FORMAT_1.with_stem(name)
    assert cause in cli("export", "--model", model, "--to", "c", "--out", "x", status=2).stderr


def test_a_model_with_no_activity_is_refused():
    model = dk.Recognizer()
    with pytest.raises(dk.InputError, match="nothing to export"):
        model.export("x.onnx")
    model.learn(brisk(0).drop("label"))
    with pytest.raises(dk.InputError, match=r"no activity|nothing to export"):
        model.export("x", to="c")
