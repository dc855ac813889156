import errno
import json
import os
import stat

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as some
from hypothesis.extra.numpy import array_shapes, arrays

import driftkeep as dk
from benchmarks import fuzz_model
from driftkeep import store

KEYS = some.sampled_from(["$array", "$array2a"]) | some.text(max_size=3)
ARRAYS = arrays(
    some.sampled_from(["f2", "f8", "i8", "u1", "?"]), array_shapes(min_dims=0, min_side=0)
)
STATES = some.recursive(
    some.none() | some.integers() | some.floats() | some.text() | ARRAYS,
    lambda inner: some.lists(inner, max_size=3) | some.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("store") / "model.dk"


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(STATES)
def test_any_state_comes_back(path, value):
    store.write(path, "kind", {"value": value})
    np.testing.assert_equal(store.read(path), ("kind", {"value": value}, 2))


@pytest.fixture(scope="module")
def models(path):
    return fuzz_model.saved_models(path)


def test_damaged_bytes_are_refused(path, models):
    outcomes = [fuzz_model.attempt("bytes", seed, path, models) for seed in range(60)]
    assert outcomes.count("refused") > 50


def test_damaged_contents_under_a_valid_checksum_are_opened_or_refused(path, models):
    outcomes = {fuzz_model.attempt("state", seed, path, models) for seed in range(60)}
    assert outcomes == {"opened", "refused"}


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (None, "no driftkeep model"),
        ({"driftkeep": json.dumps({"version": 99, "checksum": ""})}, "newer"),
        ({"driftkeep": "[" * 100_000}, "damaged"),
    ],
)
def test_other_safetensors_files_are_refused(path, metadata, cause):
    safetensors.numpy.save_file({"weights": np.ones(3)}, path, metadata)
    with pytest.raises(dk.InputError, match=cause):
        dk.load(path)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.dk").open("wb") as file:
        file.truncate(store.MAX_MODEL_BYTES + 1)
    with pytest.raises(dk.InputError, match="over the limit"):
        dk.load(tmp_path / "huge.dk")


def test_saving_keeps_links_and_permissions_and_leaves_nothing_else(tmp_path):
    model, link = tmp_path / "model.dk", tmp_path / "link.dk"
    store.write(model, "old", {})
    model.chmod(0o600)
    link.symlink_to(model)
    (tmp_path / ".model.dk.draft").write_text("left by a kill")
    store.write(link, "new", {})
    assert (store.read(model)[0], stat.S_IMODE(model.stat().st_mode)) == ("new", 0o600)
    assert set(tmp_path.iterdir()) == {model, link}
    assert link.is_symlink()


def test_an_array_comes_back_however_it_lies_in_memory(path):
    grid = np.arange(12.0).reshape(3, 4)
    state = {"turned": grid.T, "strided": grid[0, ::2], "backward": grid[0, ::-1]}
    store.write(path, "kind", state)
    np.testing.assert_equal(store.read(path)[1], state)


def test_the_header_does_not_grow_with_the_state(path):
    """safetensors opens no file with a header over 100 MB."""
    store.write(path, "kind", {"lessons": [{"name": "a", "rows": np.ones(2)}] * 5000})
    assert int.from_bytes(path.read_bytes()[:8], "little") < 1000


@pytest.mark.parametrize("shape", [[10**30], [-2, 3], ["a", 10**9], [1.5], 4, [9]])
def test_an_array_that_its_pool_lacks_is_refused(path, shape, monkeypatch):
    text = json.dumps(["$", {"kind": "kind", "state": {"$": ["f8", shape]}}]).encode()
    pools = {"json": [np.frombuffer(text, np.uint8)], "f8": [np.ones(4)]}
    monkeypatch.setattr(store, "pack", lambda _: pools)
    store.write(path, "kind", {})
    with pytest.raises(dk.InputError, match="damaged"):
        store.read(path)


def test_a_new_model_is_private_and_is_saved_where_a_folder_cannot_be_flushed(
    tmp_path, monkeypatch
):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    store.write(tmp_path / "new.dk", "kind", {})
    assert stat.S_IMODE((tmp_path / "new.dk").stat().st_mode) == 0o600
