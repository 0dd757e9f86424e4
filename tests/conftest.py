import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("MIEN_DATA", ROOT.parent / "shared" / "data")).resolve()

settings.register_profile("mien", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("mien")


@pytest.fixture(scope="session")
def data():
    """The folder of real clips and photos, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip(f"no test data in {DATA}; name its folder in MIEN_DATA")
    return DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With MIEN_NO_SKIPS set, a skip fails, so that CI cannot pass by leaving a test out."""
    report = yield
    if report.skipped and os.environ.get("MIEN_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped under MIEN_NO_SKIPS: {report.longrepr}"
    return report
