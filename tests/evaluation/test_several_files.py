"""Each example keeps its subject and its recording, however the data are spread over files."""

import polars as pl
import pytest

from driftkeep.evaluation import evaluate, prepare

QUICK = {"forward_transfer": False, "prequential": False, "reference": False, "jobs": 1}


@pytest.fixture
def folder(simulated, tmp_path):
    """A folder for each subject, whose files have the same names as the other's."""
    data = simulated(subjects=2, takes=2, seconds=20, activities=("walk", "run"))
    for (subject, label, visit), part in data.group_by("subject", "label", "visit"):
        (tmp_path / subject).mkdir(exist_ok=True)
        part.drop("subject", "recording").write_csv(tmp_path / subject / f"{label} {visit}.csv")
    return tmp_path


def test_two_subjects_recordings_of_one_name_are_two_stages(folder, lookup):
    result = evaluate(folder, "recording", lookup(), subject_from="folder", window=2, **QUICK)
    stages = result.runs["Lookup"][0].stages
    assert len(stages) == 8
    assert ["s1 walk day 9"] in stages
    assert ["s2 walk day 9"] in stages


@pytest.mark.parametrize("subject_from", ["folder", None])
def test_stages_by_a_column_keep_files_and_subjects_apart(folder, subject_from):
    plain, by_visit = (
        prepare(folder, window=2, subject_from=subject_from, column=column)
        for column in (None, "visit")
    )
    assert by_visit.origin["track"].n_unique() == 8
    place = ["subject", "start", "end"]
    assert by_visit.origin[place].sort(place).equals(plain.origin[place].sort(place))


def test_each_feature_table_is_a_recording_or_a_subject(table, lookup, tmp_path):
    for name, part in zip(("ann", "bob"), table.iter_slices(200), strict=True):
        part.write_csv(tmp_path / f"{name}.csv")
    result = evaluate(tmp_path, "recording", lookup(), target="label", **QUICK)
    assert result.runs["Lookup"][0].stages == [["ann"], ["bob"]]
    examples = prepare(tmp_path, target="label", subject_from="file")
    assert examples.origin["subject"].to_list() == ["ann"] * 200 + ["bob"] * 200
    assert examples.names == prepare(table, target="label").names


def test_a_tables_target_can_make_the_stages(table, lookup):
    result = evaluate(table.sort(pl.col("label")), "label", lookup(), target="label", **QUICK)
    assert result.runs["Lookup"][0].stages == [["down"], ["up"]]
