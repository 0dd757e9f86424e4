"""Hotkeys fired by a window's events, a face and the port, and what then shows and is sent."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pygame
import pytest
from pythonosc.osc_bundle import OscBundle

from avatar.hotkeys.bindings import DEFAULT_HOTKEYS, Hotkey
from avatar.hotkeys.keyboard import Keystroke
from avatar.hotkeys.keys import KEYS, Chord
from avatar.mirror.hotkey_events import fire_hotkey, follow_event
from avatar.mirror.hotkeys import HotkeyControl
from avatar.mirror.remote import Overrides, RemoteControl
from avatar.osc.commands import parse_command
from avatar.osc.frame import OscFrame
from avatar.osc.packets import datagrams
from avatar.osc.profiles import parse_destination
from avatar.rig import Pose, load_character
from avatar.rig.pose import CharacterInstance, Placement
from avatar.rig.retargeting import FaceRetargeter
from avatar.scene.editing import changed
from avatar.scene.schema import Scene
from hand_readings import WAVE, a_hand, with_hands
from perception.names import Emotion, HandGesture, OwnExpression
from readings import a_face, a_reading
from sessions import a_context

CTRL_ALT = pygame.KMOD_LCTRL | pygame.KMOD_LALT
WINK = OwnExpression("wink", 8)
character_of = cache(load_character)


class Mirror:
    def __init__(self, *bindings, **settings):
        hotkeys = {"bindings": (*DEFAULT_HOTKEYS, *bindings), **settings}
        context = a_context(changed(Scene(), hotkeys=hotkeys))
        self.store, self.notices = context.store, context.session.notices
        self.overrides, self.seconds = Overrides(), 0.0
        self.control = HotkeyControl(self.store, self.overrides, self.notices)

    @property
    def shown(self):
        return [each.label for each in self.overrides.hotkeys.active]

    def key(self, name, kind=pygame.KEYDOWN, mod=0, on_air=False):
        event = pygame.event.Event(kind, scancode=KEYS[name].usb, key=0, mod=mod)
        follow_event(self.control, event) or fire_hotkey(self.control, event, on_air=on_air)
        return self.shown

    def face(self, emotion, seconds=0.1):
        self.seconds += seconds
        reading = a_reading(*([a_face(emotion=emotion)] if emotion else []), time=self.seconds)
        self.control.update(replace(reading, expressions=(WINK,)))
        return self.shown

    def port(self, command, *values):
        commands = [parse_command(f"/mien/control/{command}", values)]
        port = SimpleNamespace(poll=lambda: commands, dropped=0)
        self.remote = RemoteControl(port, self.store, self.overrides, None, self.notices)
        self.remote.update()
        return self.shown

    def edit(self, *bindings):
        self.store.change(hotkeys={"bindings": bindings})
        self.store.update()
        self.control.update(None)
        return self.shown

    def pose(self, character, pose=None, seconds=1.0):
        instance = CharacterInstance(0, 0, pose or Pose(), Placement(0.5, 0.5, 0.2))
        for step in (0, seconds):
            self.seconds += step
            (posed,) = self.control.apply([instance], [character], self.seconds)
        return posed.pose


@pytest.fixture
def vrm(data):
    return lambda name: character_of(next((data / "avatars").glob(f"*/{name}.vrm")))


def test_emotions_replace_each_other_and_other_expressions_add_up():
    outfits = [Hotkey(name, key, group="outfit") for name, key in (("hat", "F7"), ("cap", "F8"))]
    mirror = Mirror(Hotkey("blush", "F5"), Hotkey("Sorrow", "F6"), *outfits)
    presses = {
        "1": "joy", "F5": "joy blush", "4": "blush anger", "F7": "blush anger hat",
        "F6": "blush hat Sorrow", "F8": "blush Sorrow cap", "7": "",
    }  # fmt: skip
    assert {key: " ".join(mirror.key(key)) for key in presses} == presses
    assert [mirror.key("1"), mirror.key("1")] == [["joy"], []]


@pytest.mark.parametrize("end", [pygame.KEYUP, pygame.WINDOWFOCUSLOST])
def test_a_hold_hides_a_toggle_until_the_key_or_the_focus_goes(end):
    mirror = Mirror(Hotkey("anger", "Ctrl+F5", hold=True))
    assert [mirror.key("1"), mirror.key("F5", mod=pygame.KMOD_RCTRL)] == [["joy"], ["anger"]]
    assert mirror.key("F5", end) == ["joy"]


def test_no_stray_press_fires_in_a_clean_output():
    mirror = Mirror()
    for mod in (0, pygame.KMOD_LSHIFT, pygame.KMOD_LCTRL, pygame.KMOD_LCTRL | pygame.KMOD_RALT):
        assert mirror.key("1", mod=mod, on_air=True) == []
    assert mirror.key("1", mod=CTRL_ALT | pygame.KMOD_NUM, on_air=True) == ["joy"]
    assert Mirror(guard=False).key("1", on_air=True) == ["joy"]


def test_a_press_that_comes_with_the_focus_fires_once(monkeypatch):
    polls = [[], [], [Keystroke(Chord("F5"), True)]]
    system = SimpleNamespace(poll=polls.pop, caveat="")
    monkeypatch.setattr("avatar.hotkeys.keyboard.open_keyboard", lambda _: system)
    mirror = Mirror(Hotkey("blush", "F5"), system_wide=True)
    mirror.face(None)
    mirror.key("F5", pygame.WINDOWFOCUSGAINED)
    assert mirror.key("F5") == mirror.face(None) == mirror.face(None) == ["blush"]


def test_a_key_that_the_panel_waits_for_fires_nothing():
    mirror, captured = Mirror(), []
    mirror.control.capture = captured.append
    assert (mirror.key("1", mod=CTRL_ALT), [*map(str, captured)]) == ([], ["Ctrl+Alt+1"])
    assert mirror.key("1") == ["joy"]


def test_an_edit_keeps_on_what_is_still_there():
    mirror = Mirror(Hotkey("blush", "F5"))
    assert (mirror.key("1"), mirror.key("F5"))[1] == ["joy", "blush"]
    assert mirror.edit(Hotkey("blush", "F6", strength=0.5)) == ["blush"]
    assert [mirror.key("F5"), mirror.key("F6")] == [["blush"], []]


def test_a_taught_face_toggles_once_however_it_is_lost_for_a_moment():
    mirror = Mirror(Hotkey("blush", when="taught:Wink"), Hotkey("tears", hold=True, when="sadness"))
    assert [mirror.face(each) for each in (WINK, WINK, None, WINK)] == [["blush"]] * 4
    assert [mirror.face(Emotion.SADNESS), mirror.face(None, 1)] == [["blush", "tears"], ["blush"]]
    assert (mirror.face(WINK), mirror.notices.last_error) == ([], None)
    mirror.edit(Hotkey("blush", when="taught:wnik"))
    mirror.face(WINK)
    assert "'wnik' has not been taught; try 'wink'" in mirror.notices.last_error.text


def test_the_port_fires_only_what_the_scene_has():
    mirror = Mirror(Hotkey("blush", name="Pose 2", hold=True))
    assert [mirror.port("hotkey", "JOY") for _ in range(2)] == [["joy"], []]
    assert [mirror.port("hotkey", "Pose", 2, on) for on in (1.0, "on")] == [["Pose 2"]] * 2
    assert (mirror.port("hotkey", "tongueOut"), mirror.remote.dropped) == (["Pose 2"], 1)
    assert [mirror.port("hotkey", "pose 2", off) for off in (0, False)] == [[], []]
    mirror.port("emotion", 4)
    assert (mirror.port("hotkey", "fear"), mirror.port("clear")) == (["fear"], [])
    assert mirror.overrides.emotion is None
    assert parse_command("/mien/control/clear", [0]) is None


def test_no_scene_switch_makes_mien_read_the_system_s_keys(tmp_path):
    (path := tmp_path / "keys.toml").write_text("[hotkeys]\nsystem_wide = true\nguard = false")
    mirror = Mirror()
    mirror.store.change(control={"scenes": (str(path),)})
    mirror.store.update()
    mirror.port("scene", "keys")
    assert (mirror.store.requested.hotkeys, mirror.remote.dropped) == (Scene().hotkeys, 0)


def test_an_expression_eases_in_and_out_at_its_strength(vrm):
    mirror, character = Mirror(Hotkey("FUN", "F5", strength=0.8, fade=1)), vrm("Godette*")
    levels = []
    for _ in range(2):
        mirror.key("F5")
        levels += (mirror.pose(character, None, 0.25).shapes.get("relaxed", 0) for _ in range(4))
    assert levels == pytest.approx([0.125, 0.4, 0.675, 0.8, 0.675, 0.4, 0.125, 0])


def test_the_tracked_emotion_gives_way_to_a_preset_but_the_head_and_speech_do_not(vrm):
    mirror, character = Mirror(Hotkey("angry", "F5")), vrm("Godette*")
    person = Pose({"jawOpen": 0.6}, yaw=20, emotions={Emotion.JOY: 1.0}, tracked=1.0)
    mirror.key("F5")
    weights = FaceRetargeter(character).weights(pose := mirror.pose(character, person))
    assert (weights["angry"], "happy" in weights, pose.yaw) == (1, False, 20)
    assert weights["aa"] > 0.3


def test_a_vrm_s_override_of_blinks_applies(vrm):
    character = vrm("*isBinary_Overrides")
    name = next(name for name, each in character.expressions.items() if "blink" in each.overrides)
    mirror, face = Mirror(Hotkey(name, "F5")), FaceRetargeter(character)
    blinking = Pose({"eyeBlinkLeft": 1, "eyeBlinkRight": 1})
    assert "blink" in face.weights(mirror.pose(character, blinking))
    mirror.key("F5")
    assert face.weights(mirror.pose(character, blinking)) == {name: 1}


def test_a_name_that_the_avatar_lacks_is_told_once_with_a_near_one(vrm, caplog):
    mirror, character = Mirror(Hotkey("angyr", "F5")), vrm("Godette*")
    mirror.key("F5")
    assert mirror.pose(character) == Pose()
    mirror.edit(*DEFAULT_HOTKEYS, Hotkey("angyr", "F5", strength=0.5))
    mirror.pose(character)
    assert caplog.text.count("has no expression 'angyr'; try 'angry'") == 1


def test_the_list_of_keys_stays_short():
    listing = Mirror(*(Hotkey(f"x{n}", f"Num{n}", hold=True) for n in range(9))).control.listing
    assert listing(on_air=False)[:2] == [("1 to 6", "Toggle an emotion"), ("Num0", "Hold x0")]
    assert [key for key, _ in listing(on_air=True)][::6] == ["Ctrl+Alt+1 to 6", "Ctrl+Alt+7"]


def vmc_blends(options, *levels):
    frame, face = OscFrame(), a_face(mouthSmileLeft=0.75, jawOpen=0.5)
    for index, each in enumerate(levels):
        frame = frame.advance(a_reading(face, time=index), 1, each)
    sent = datagrams(parse_destination(f"vmc{options}").encoder(None)(frame))
    blends = [m.params for each in sent for m in OscBundle(each) if m.address.endswith("/Val")]
    assert len(blends) == len(dict(blends))
    return dict(blends)


def test_vmc_carries_hotkeys_and_puts_them_back_to_zero():
    shown = {"anger": 1.0, "Blush": 0.5}
    blends = vmc_blends("", {}, shown)
    assert [blends[n] for n in ("Angry", "Joy", "Fun", "Blush", "JawOpen")] == [1, 0, 0, 0.5, 0.5]
    assert (blends["BrowDownLeft"], blends["MouthSmileLeft"]) == (1, 0)
    assert vmc_blends("", {}, {"disgust": 1.0})["TongueOut"] == 0
    assert vmc_blends("", shown, {}) == vmc_blends("", {}, {}) | {"Blush": 0}
    for options, name in (("", "Sorrow"), (",shapes=arkit", "Sorrow"), (",names=vrm1", "sad")):
        assert (
            vmc_blends(options, {"sad": 1.0})[name]
            == vmc_blends(options, {"SORROW": 1.0})[name]
            == 1
        )


def test_a_gesture_toggles_or_holds_once_through_a_dropout():
    mirror = Mirror(
        Hotkey("joy", when="Thumbs up", name="like"),
        Hotkey("blush", when="wave", hold=True),
        Hotkey("tears", when="taught:thumbs_up"),
    )

    def after(seconds, *hands, events=()):
        mirror.seconds += seconds
        mirror.control.update(with_hands(*hands, time=mirror.seconds, events=events))
        return mirror.shown

    thumb = a_hand(gesture=HandGesture.THUMBS_UP)
    assert after(0.1, thumb) == after(0.1) == after(0.1, thumb) == after(1) == ["like"]
    assert after(0.1, thumb) == []
    assert after(0.1, events=[WAVE]) == after(1) == ["blush"]
    assert after(1.5) == []
