"""A profile's frames as bytes, and as python-osc reads them."""

from pythonosc.osc_bundle import OscBundle

from avatar.osc.frame import OscFrame
from avatar.osc.packets import datagrams
from avatar.osc.profiles import parse_destination


def packets(profile, *readings, avatar=None):
    """The datagrams of the last reading."""
    frame = OscFrame()
    for reading in readings:
        frame = frame.advance(reading)
    return datagrams(parse_destination(profile).encoder(avatar)(frame))


def messages(profile, *readings, avatar=None):
    sent = packets(profile, *readings, avatar=avatar)
    return [each for datagram in sent for each in OscBundle(datagram)]


def state(profile, *readings):
    return {each.address: each.params for each in messages(profile, *readings)}
