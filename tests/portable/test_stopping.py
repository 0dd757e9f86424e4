"""The ways in which a game ends Mien, none of which is a signal."""

import socket
import subprocess
import sys

import pytest

from portable.runs import SMILE, mirror, recording

HANGING = """if True:
    import time
    from avatar.cli import main as cli
    from avatar.runtime import reader, stopping
    stopping._FINISH_TIMEOUT = 0.1
    reader.FrameReader.save_profile = lambda *_: time.sleep(999)
    cli.launch()
"""


@pytest.fixture
def game():
    """A process that ends when its input is closed."""
    with subprocess.Popen([sys.executable, "-c", "open(0).read()"], stdin=subprocess.PIPE) as made:
        yield made


def test_the_stop_file_finishes_the_files_and_is_removed(folder):
    with recording(folder) as run:
        run.stop()
    run.assert_files_are_finished()
    assert not run.stop_file.exists()


def test_the_end_of_the_game_finishes_the_files_though_nobody_reads_its_words(folder, game):
    with recording(folder, "--parent", game.pid) as run:
        for pipe in (run.process.stdout, run.process.stderr, game.stdin):
            pipe.close()
        run.process.wait(60)
    run.assert_files_are_finished()


def test_a_stop_before_the_source_has_come_is_heard_and_a_file_with_content_stays(folder):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"rtsp://127.0.0.1:{unused.getsockname()[1]}/absent"
        with mirror(folder, url, "--wait", "--headless") as run:
            run.stop_file.write_text("notes")
            run.ends()
    assert run.stop_file.read_text() == "notes"


@pytest.mark.parametrize("crash", [False, True])
def test_a_run_that_hangs_while_finishing_leaves_no_orphan(folder, game, crash):
    words = SMILE, "--headless", "--parent", game.pid
    with mirror(folder, *words, program=[sys.executable, "-c", HANGING]) as run:
        run.goes_on(1)
        game.stdin.close() if crash else run.stop_file.touch()
        assert "did not finish" in run.process.communicate(timeout=60)[1]
        assert run.process.returncode == 1
