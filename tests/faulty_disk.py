"""`faulty_disk.py full|pause BYTES ARGUMENTS...` is Mien on a disk that fails after so many bytes.

A pause makes the file `paused`, and lasts until that is removed.
"""

import errno
import io
import os
import sys
import time
from pathlib import Path

from avatar import files
from avatar.cli.main import launch

how, room = sys.argv.pop(1), int(sys.argv.pop(1))


class FaultyFile(io.FileIO):
    def write(self, data):
        global how
        if how == "full" and self.tell() >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        written = super().write(data[: room - self.tell()] if how == "full" else data)
        if how == "pause" and self.tell() >= room:
            how, sign = "", Path("paused")
            sign.touch()
            while sign.exists():
                time.sleep(0.02)
        return written


if how == "full" and os.name == "posix":
    # Here the system itself can refuse, which also reaches scratch files and other libraries.
    import resource

    sys.dont_write_bytecode = True
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
else:
    files.FileIO = FaultyFile
launch()
