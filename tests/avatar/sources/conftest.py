import logging

import pytest

from stand_ins import Bench


@pytest.fixture(autouse=True)
def direct_and_logged(monkeypatch, caplog):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    caplog.set_level(logging.INFO, "avatar")


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    bench.install(monkeypatch.setattr)
    yield bench
    bench.let_go.set()
