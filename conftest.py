"""A test, module or page of examples that fails only for want of an extra is skipped instead."""

from importlib.util import find_spec

import pytest

EXTRAS = {"torch": "torch", "river": "river", "dask": "cluster", "distributed": "cluster"}
EXTRAS |= dict.fromkeys(["ndonnx", "onnx", "onnxruntime"], "onnx")
ABSENT = {module: extra for module, extra in EXTRAS.items() if find_spec(module) is None}


def excused(report):
    for module, extra in ABSENT.items() if report.failed else ():
        errors = [line for line in report.longreprtext.splitlines() if line.startswith("E ")]
        signs = (f"No module named '{module}'", f"pip install '.[{extra}]'")
        if any(sign in line for sign in signs for line in errors):
            reason = f"needs the {extra} extra: pip install '.[{extra}]'"
            report.outcome, report.longrepr = "skipped", (report.fspath, 0, reason)
            break
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return excused((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return excused((yield))
