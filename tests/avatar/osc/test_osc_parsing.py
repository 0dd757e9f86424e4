"""The packets that python-osc alone would misread, log, recurse on or never finish."""

import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.osc.control import ControlQueue
from avatar.osc.packets import MAX_INPUT_BYTES, parse_packet

PLAIN = b"/a\0\0,i\0\0\0\0\0\7"


def bundle(*parts, when=0):
    return b"#bundle\0" + when.to_bytes(8) + b"".join(len(p).to_bytes(4) + p for p in parts)


def nested(depth):
    packet = PLAIN
    for _ in range(depth):
        packet = bundle(packet)
    return packet


@pytest.mark.parametrize(
    "packet",
    [
        pytest.param(bundle() + struct.pack(">i", -4), id="a size that points back at itself"),
        pytest.param(bundle() + struct.pack(">i", 16) + PLAIN, id="a size past the end"),
        pytest.param(bundle(b""), id="an empty element"),
        pytest.param(bundle(b"junk"), id="an element that is no message"),
        pytest.param(b"#bundle\0\0\0\0\0", id="half a time tag"),
        pytest.param(nested(800), id="deep"),
        pytest.param(bundle(*[PLAIN] * (MAX_INPUT_BYTES // 16)), id="huge"),
        pytest.param(b"/a\0\0," + b"T" * 514 + b"\0", id="too many values"),
        pytest.param(b"/a\0\0,xi\0\0\0\0\7", id="an unknown tag"),
        pytest.param(b"/a\0\0,[]\0", id="an array"),
        pytest.param(b"/a\0\0,bi\0\xff\xff\xff\xf8", id="a blob of negative size"),
        pytest.param(b"/a\0\0,f\0\0", id="a missing float"),
        pytest.param(b"/a\0\0,sdfT\0\0\0\xc3\xa9\xc3\xa9" + bytes(12), id="the same, later"),
        pytest.param(b"/a\0\0,s\0\0abcd", id="an endless string"),
        pytest.param(b"/a\0\0,s\0\0\xff\0\0\0", id="not UTF-8"),
        pytest.param(b"/a\0\0,TTT", id="endless tags"),
    ],
)
def test_it_is_refused_with_nothing_logged(packet, caplog):
    with pytest.raises(ValueError):
        parse_packet(packet)
    assert not caplog.records


def test_every_type_that_art_tools_send_is_read():
    packet = b"/S\0\0,SIihNTFdsf\0hi\0\0" + struct.pack(">iqd", -1, 2**40, 0.1) + bytes(8)
    assert parse_packet(packet) == [("/S", ("hi", -1, 2**40, 1, 0, 0.1, "", 0.0))]
    assert parse_packet(b"/old\0\0\0\0") == [("/old", ())]


def test_messages_keep_their_order_whatever_their_time_tags():
    packet = bundle(bundle(b"/b\0\0", when=2**64 - 1), PLAIN)
    assert [address for address, _ in parse_packet(packet)] == ["/b", "/a"]


@given(st.text("ifhdsSTFNIbtrm[]x", max_size=7), st.lists(st.binary(min_size=4, max_size=4)))
def test_any_tags_and_data_give_plain_values_or_a_refusal(tags, words):
    packet = b"/a\0\0," + tags.encode().ljust(11, b"\0")[: len(tags) + 4 - (len(tags) + 1) % 4]
    with suppress(ValueError):
        ((_, values),) = parse_packet(packet + b"".join(words))
        assert len(values) == sum(tag not in "NI" for tag in tags)
        assert all(isinstance(each, int | float | str) for each in values)
        assert len(words) >= sum(tag in "ifhdsS" for tag in tags)


def test_a_flood_that_is_malformed_only_at_its_end_is_mostly_left_unread():
    inbox, packet = ControlQueue(), bundle(*[b"/\0\0\0"] * 2000, b"junk")
    assert sum(inbox.put(packet, "a", 0.0) for _ in range(100)) < 20
