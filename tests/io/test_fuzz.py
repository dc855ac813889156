import runpy
from pathlib import Path

import pytest

FUZZER = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "fuzz_reader.py"))


@pytest.mark.parametrize("parser", FUZZER["PARSERS"])
def test_damaged_input_is_read_or_refused(parser, tmp_path):
    forms = FUZZER["texts"]()
    outcomes = {FUZZER["attempt"](parser, seed, tmp_path / "a.csv", forms) for seed in range(30)}
    assert outcomes == {"read", "refused"}
