import pytest

from avatar.concurrency import BoundedQueue


def test_a_slow_consumer_gets_only_the_newest():
    mailbox = BoundedQueue()
    mailbox.fill(n for n in range(100)).join()
    assert mailbox.take() == 99
    assert mailbox.finished


def test_a_lossless_mailbox_gives_everything_and_then_the_error():
    def values():
        yield from range(200)
        raise ValueError("unplugged")

    mailbox, taken = BoundedQueue(lossless=True), []
    mailbox.fill(values())
    with pytest.raises(ValueError, match="unplugged"):
        while not mailbox.finished:
            taken.append(mailbox.take(timeout=60))
    assert taken == list(range(200))
