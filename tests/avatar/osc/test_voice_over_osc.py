"""The voice in each profile, with a face and alone, and back through the decoder."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from pythonosc.osc_bundle import OscBundle

from avatar.behaviour.lips import SpeakerLips
from avatar.osc.control import ControlQueue
from avatar.osc.frame import OscFrame
from avatar.osc.packets import MAX_DATAGRAM_BYTES, datagrams, message
from avatar.osc.profiles import PROFILES, parse_destination
from avatar.osc.sender import OscSender
from avatar.rig.pose import Pose
from osc_frames import packets, state
from perception.names import VISEMES, VOWELS, Emotion
from perception.visemes import visemes_to_shapes
from programs import Receiver
from readings import ENTER, a_face, a_reading
from voice_readings import a_speaker, a_voice, sound_alone

PARAMETER = "/avatar/parameters/"
JAWS = {
    "mien": "/mien/face/0/shape/jawOpen",
    "vmc": "JawOpen",
    "vmc,shapes=presets": "A",
    "vrchat": f"{PARAMETER}v2/JawOpen",
}


def frames(profile, readings):
    """Each frame's values by address, or by name for VMC's."""
    frame, encode = OscFrame(), parse_destination(profile).encoder()
    for reading in readings:
        sent = datagrams(encode(frame := frame.advance(reading)))
        assert max(map(len, sent)) <= MAX_DATAGRAM_BYTES
        yield by_name(sent)


def by_name(sent):
    return dict(
        (each.params[0], each.params[1:])
        if each.address.endswith(("/Val", "/Pos"))
        else (each.address, each.params)
        for datagram in sent
        for each in OscBundle(datagram)
    )


def saying(speaking=1.0, **visemes):
    """A face whose shapes the voice has moved."""
    face = a_face(emotion=Emotion.NEUTRAL, **visemes_to_shapes(visemes))
    return a_speaker(speaking, face, level=0.85, **visemes)


def test_mien_sends_the_level_every_viseme_and_who_speaks():
    faces = a_face(1), replace(a_face(3), speaking=0.75)
    reading = replace(a_reading(*faces), voice=a_voice(0.25, aa=0.5, pp=0.375))
    sent = state("mien", reading)
    assert [sent[f"/mien/voice/{n}"] for n in ("present", "level", "speaker")] == [[1], [0.25], [3]]
    assert {n: sent[f"/mien/voice/viseme/{n}"][0] for n in VISEMES} == reading.voice.visemes
    assert [sent[f"/mien/face/{n}/speaking"] for n in (0, 1)] == [[0], [0.75]]
    assert state("mien", replace(reading, voice=a_voice()))["/mien/voice/speaker"] == [-1]
    assert not any("voice" in each for each in state("mien,groups=shapes", reading))


@pytest.mark.parametrize("profile", PROFILES)
def test_nothing_is_added_with_no_voice(profile):
    sent = b"".join(packets(profile, a_reading(a_face()))).lower()
    assert not any(word in sent for word in (b"voice", b"viseme", b"speaking"))


@pytest.mark.parametrize("profile", PROFILES)
def test_a_face_that_is_held_or_lost_outlives_the_picture(profile):
    seen = a_reading(a_face(), events=[ENTER])
    first, *_ = sent = list(frames(profile, [seen, sound_alone(0.6), sound_alone(9)]))
    assert sent[1].get("/mien/face/0/box") == first.get("/mien/face/0/box")


@pytest.mark.parametrize(
    ("profile", "blink", "head"),
    [
        ("mien", "/mien/face/0/shape/eyeBlinkLeft", "/mien/face/0/head"),
        ("vmc", "EyeBlinkLeft", "Head"),
        ("vmc,shapes=presets", "Blink", "Head"),
        ("vrchat", "/tracking/eye/EyesClosedAmount", "/tracking/eye/CenterPitchYaw"),
    ],
)
def test_with_no_camera_the_voice_alone_talks_blinks_and_nods(profile, blink, head):
    speech = (sound_alone(n / 20, level=0.8, aa=n // 10 % 2) for n in range(80))
    sent = list(frames(profile, speech))
    assert [each[JAWS[profile]][0] > 0.5 for each in sent] == [n // 10 % 2 for n in range(80)]
    assert max(each[blink][0] for each in sent) > 0.9
    assert len({tuple(each[head]) for each in sent}) > 40
    assert sent[-1].get("/VMC/Ext/OK", [1])[-1] == 1
    assert sent[-1].get(f"{PARAMETER}LipTrackingActive", [True]) == [True]
    assert sent[-1].get("/mien/face/0/present", [0]) == [0]


@pytest.mark.parametrize("profile", JAWS)
def test_a_voice_moves_no_mouth_that_is_still_or_out_of_view(profile):
    unseen = replace(a_reading(), voice=a_voice(aa=1))
    sent = frames(profile, [unseen, a_speaker(0, aa=1)])
    assert [each[JAWS[profile]] for each in sent] == [[0], [0]]


@pytest.mark.parametrize("profile", JAWS)
@pytest.mark.parametrize("speech", [saying(aa=1), sound_alone(aa=1)], ids=["face", "alone"])
def test_no_mouth_is_left_open_when_mien_stops(profile, speech):
    name, comma, options = profile.partition(",")
    with Receiver() as receiver:
        destination = parse_destination(f"{name}@127.0.0.1:{receiver.port}{comma}{options}")
        with closing(OscSender(destination)) as sender:
            sender.write(speech)
    assert next(frames(profile, [speech]))[JAWS[profile]] > [0.3]
    last = by_name(receiver.datagrams)
    assert last[JAWS[profile]] == [0]
    heard = [last[n] for n in last if any(w in n for w in ("viseme", "level", "speaking", "Mien/"))]
    assert heard == [[0]] * {"mien": 16, "vmc": 0, "vrchat": 16}[name]


@pytest.mark.parametrize("profile", JAWS)
def test_no_mouth_is_left_open_when_the_microphone_goes(profile):
    speech, after = frames(profile, [sound_alone(aa=1), replace(sound_alone(0.6), voice=None)])
    assert speech.keys() == after.keys()
    assert after[JAWS[profile]] == after.get("/mien/voice/viseme/aa", [0]) == [0]


@pytest.mark.parametrize("profile", JAWS)
def test_a_face_that_is_lost_in_mid_speech_follows_the_voice(profile):
    hidden = (replace(a_reading(), voice=v) for v in (a_voice(), a_voice(0.85, aa=1), None))
    sent = frames(profile, [replace(saying(aa=1), events=(ENTER,)), *hidden])
    assert [round(each[JAWS[profile]][0]) for each in sent] == [1, 0, 1, 0]


@pytest.mark.parametrize("profile", JAWS)
@pytest.mark.parametrize(
    ("heard", "shown"),
    [("a" * 25, "a" * 19 + "." * 6), ("a..aa.....aa", "a..aa.......")],
    ids=["talks on", "another voice after a pause"],
)
def test_a_lost_speaker_keeps_the_voice_as_long_as_in_the_window(profile, heard, shown):
    readings = [replace(saying(aa=1), events=(ENTER,), time=0.0)] + [
        replace(a_reading(time=0.21 * n), voice=a_voice(0.85, aa=each == "a"))
        for n, each in enumerate(heard, 1)
    ]
    lips = SpeakerLips()
    window = [lips.apply(Pose(), each, 0.21).visemes.get("aa", 0) for each in readings]
    for jaws in (window, [each[JAWS[profile]][0] for each in frames(profile, readings)]):
        assert "".join(".a"[jaw > 0.3] for jaw in jaws[1:]) == shown


@pytest.mark.parametrize(("names", "spelt"), [("vrm0", "AIUEO"), ("vrm1", VOWELS)])
def test_vmc_takes_each_vowel_from_the_voice(names, spelt):
    for vowel, name in zip(VOWELS, spelt, strict=True):
        for speech in (saying(**{vowel: 1}), sound_alone(level=0.85, **{vowel: 1})):
            (sent,) = frames(f"vmc,shapes=presets,names={names}", [speech])
            assert [each for each in spelt if sent[each][0]] == [name]
            assert sent[name][0] > 0.6
    (sent,) = frames("vmc,shapes=arkit", [saying(aa=1)])
    assert "A" not in sent


def test_vrchat_gets_no_read_only_parameter_and_numbers_visemes_as_it_does():
    oculus = ["pp", "ff", "th", "dd", "kk", "ch", "ss", "nn", "rr", "aa", "ee", "ih", "oh", "ou"]
    sent = list(frames("vrchat", [saying(), *(saying(**{name: 1}) for name in oculus)]))
    assert [each[f"{PARAMETER}Mien/Viseme"] for each in sent] == [[n] for n in range(15)]
    assert [each[f"{PARAMETER}Mien/Voice"][0] for each in sent[:2]] == pytest.approx([0, 0.85])
    assert sent[-1][f"{PARAMETER}Mien/Viseme_ou"] == [1]
    assert not {f"{PARAMETER}Viseme", f"{PARAMETER}Voice"} & sent[-1].keys()


def test_vrchat_gets_only_the_voices_parameters_that_the_avatar_has(tmp_path):
    types = {"My/Mien/Viseme": "Int", "Mien/Voice": "Bool", "Radio/Voice": "Float"}
    entries = [{"input": {"address": PARAMETER + n, "type": kind}} for n, kind in types.items()]
    (tmp_path / "a.json").write_text(json.dumps({"parameters": entries}))
    (sent,) = frames(f"vrchat,parameters={tmp_path / 'a.json'}", [saying(ff=1)])
    assert {n: sent[n] for n in sent if PARAMETER in n} == {f"{PARAMETER}My/Mien/Viseme": [2]}


def test_another_mien_hears_the_same_until_the_voice_or_the_sender_ends():
    queue, frame, encode = ControlQueue(), OscFrame(), parse_destination("mien").encoder()
    alone = sound_alone(oh=0.5, ss=0.25)
    for now, sent in enumerate([a_speaker(0.75, aa=1), a_reading(a_face()), alone]):
        for datagram in datagrams(encode(frame := frame.advance(sent))):
            queue.put(datagram, "sender", now / 10)
        got = queue.reading(now / 10)
        assert (got.size, got.voice and got.voice.level) == (sent.size, sent.voice and 0.5)
        assert not sent.voice or got.voice.visemes == sent.voice.visemes
        assert [face.speaking for face in got.faces] == [face.speaking for face in sent.faces]
    assert queue.dropped == 0
    bad = [("voice/level", "f", 2), ("voice/viseme/xx", "f", 1), ("size", "ii", 0, 360)]
    bundle = [message(f"/mien/{address}", *rest) for address, *rest in [*bad, ("frame", "i", 4)]]
    queue.put(*datagrams(bundle), "sender", 0.3)
    assert (queue.dropped, queue.reading(0.3).voice.level) == (3, 0.5)
    assert queue.reading(9).voice is None
