"""What the window and the panel can see of a run."""

import threading
from typing import NamedTuple

from avatar.app.mirror.desk import Desk
from avatar.app.mirror.feed import Feed
from avatar.app.mirror.senders import Senders
from avatar.mirror.remote import RemoteControl
from avatar.runtime.reader import FrameReader


class Running(NamedTuple):
    """The parts that need no picture. Setting `stop` ends the run."""

    desk: Desk
    feed: Feed
    reader: FrameReader
    senders: Senders
    remote: RemoteControl | None
    stop: threading.Event
