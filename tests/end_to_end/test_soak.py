import json
import sys

from programs import mien


def test_a_short_soak_leaks_nothing(desktop, data):
    soak = [sys.executable, "-m", "benchmarks.soak"]
    done = mien(desktop.folder, 3000, 40, program=soak, DISPLAY=desktop.name, MIEN_DATA=str(data))
    report = json.loads(done.stdout.splitlines()[-1])
    warm, end = report["warm"], report["end"]
    assert report["visitors"] == 40
    assert end["megabytes"] < 1.05 * warm["megabytes"]
    assert end["gl_objects"] == warm["gl_objects"] > 50
    # A recording may be between two files.
    assert end["handles"] <= warm["handles"] + 1
    assert end["threads"] <= warm["threads"] + 1
