import threading

import pytest

from avatar import concurrency
from avatar.concurrency import BoundedQueue, Worker
from programs import wait_for


def test_a_slow_consumer_gets_only_the_newest():
    queue = BoundedQueue()
    queue.fill(n for n in range(100)).join()
    assert queue.take() == 99
    assert queue.finished


def test_a_lossless_queue_gives_everything_and_then_the_error():
    def values():
        yield from range(200)
        raise ValueError("unplugged")

    queue, taken = BoundedQueue(lossless=True), []
    queue.fill(values())
    with pytest.raises(ValueError, match="unplugged"):
        while not queue.finished:
            taken.append(queue.take(timeout=60))
    assert taken == list(range(200))


@pytest.mark.parametrize(("live", "expected"), [(True, [8, 9]), (False, list(range(10)))])
def test_only_a_live_caller_loses_jobs_and_it_loses_the_oldest(live, expected):
    done, began, go = [], threading.Event(), threading.Event()
    worker = Worker("a", lambda: None, live=live, capacity=2)
    worker.submit(lambda: (began.set(), go.wait(None if live else 0.05)))
    began.wait()
    for n in range(10):
        worker.submit(lambda n=n: done.append(n))
    go.set()
    worker.close()
    assert (done, worker.dropped) == (expected, 10 - len(expected))


def test_backpressure_loses_nothing_to_a_slow_output_and_outlasts_one_that_hangs(monkeypatch):
    done, go = [], threading.Event()
    worker = Worker("a", lambda: None, live=True, backpressure=True, capacity=2)
    for n in range(10):
        worker.submit(lambda n=n: (go.wait(0.01), done.append(n)))
    assert not worker.dropped
    wait_for(lambda: len(done) == 10)
    monkeypatch.setattr(concurrency, "_HANG_TIMEOUT", 0.05)
    worker.submit(lambda: (done.append("hangs"), go.wait()))
    wait_for(lambda: "hangs" in done)
    for _ in range(10):
        worker.submit(int)
    assert worker.dropped == 8
    go.set()
