"""What a new user does, in a folder with an awkward name."""

import json
import shutil

import numpy as np
from PIL import Image, ImageGrab

from avatar.resources import ASSETS
from faces import demo, write_wink_lesson
from heif import write_heic
from portable.runs import PROGRAM, SMILE, VIDEO, frames_of, mirror, on_screen
from programs import mien

RED, BLUE = (255, 0, 0), (0, 0, 255)


def is_about(colour, pixels):
    return (np.abs(pixels[..., :3].astype(int) - colour) < 70).all(axis=-1)


def test_the_doctor_finds_no_fault(folder, display):
    checks = [word for name in ("libraries", "graphics", "tracking") for word in ("--only", name)]
    assert "Faults: 0." in mien(folder, "doctor", *checks, program=PROGRAM, **display).stdout


@on_screen
def test_the_window_follows_a_face_and_its_scene_while_it_sends_and_records(folder, display):
    def shows(colour):
        screen = np.asarray(ImageGrab.grab(xdisplay=display.get("DISPLAY")))
        return is_about(colour, screen).sum() > 320 * 180 / 3

    shutil.copy(ASSETS / "demo.mp4", folder / "démo Ł.mp4")
    Image.new("RGB", (9, 9), BLUE).save(folder / "mur Ł.png")
    (scene := folder / "scène Ł.toml").write_text('background = "red"\noverlays = []')
    words = "démo Ł.mp4", "--loop", "--scene", scene, "--size", "320x180", "--record", VIDEO
    with mirror(folder, *words, **display) as run:
        run.wait_for(lambda: shows(RED))
        run.wait_for(lambda: [1] in run.receiver.values("/mien/code"))
        scene.write_text('background = "mur Ł.png"\noverlays = []', encoding="utf-8")
        run.wait_for(lambda: shows(BLUE))
        run.goes_on(30)
        assert "saved" in run.stop()
    first, last = frames_of(folder / VIDEO)[[0, -1]]
    assert is_about(RED, first[5, 5]) and is_about(BLUE, last[5, 5])
    # Walter's skin.
    assert is_about((225, 170, 140), last[60:120, 130:190]).mean() > 0.3


def test_a_caption_is_drawn_with_no_complaint(folder):
    lines = (folder / SMILE).read_bytes().splitlines(keepends=True)
    (folder / SMILE).write_bytes(b"".join(lines[:6]))
    (folder / "a.toml").write_text(
        'behaviour = "companion"\nbackground = "red"\noverlays = []\nframing.offset = [1, 0]\n'
        '[[rules]]\nwhen = "enter"\nsay = "Dzień dobry, Zoë! Καλημέρα!"',
        encoding="utf-8",
    )
    words = SMILE, "--scene", "a.toml", "--headless", "--size", "640x360", "--record", VIDEO
    # With no voice to be had, the line is captioned.
    said = mien(folder, "mirror", *words, program=PROGRAM, HF_HUB_OFFLINE="1").stderr
    assert [line for line in said.splitlines() if "font" in line or line[:5] != "mien:"] == []
    card = frames_of(folder / VIDEO)[-1, 280:, :400]
    assert (card.max(axis=-1) < 110).mean() > 0.05
    assert (card.min(axis=-1) > 180).mean() > 0.005


@on_screen
def test_a_lesson_in_the_window_is_saved_and_used(folder, display):
    write_wink_lesson(folder / "leçon Ł.mp4")
    lesson = "--person", "Zoë", "--add", "wink", "--source", "leçon Ł.mp4", "--size", "320x180"
    assert " 8 wink " in mien(folder, "teach", *lesson, program=PROGRAM, **display).stdout
    (profile,) = folder.rglob("person-*.json")
    assert json.loads(profile.read_bytes())["codes"] == {"wink": 8}

    photo = write_heic(folder / "clin d'œil.heic", demo("wink")[..., ::-1])
    mien(folder, "analyze", photo, "--person", "Zoë", "-o", "é.csv", program=PROGRAM)
    assert ",wink," in (folder / "é.csv").read_text(encoding="utf-8")
