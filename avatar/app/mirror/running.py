"""What the window and the panel can see of a run."""

import threading
from typing import NamedTuple

from avatar.app.mirror.desk import Desk
from avatar.app.mirror.feed import Feed
from avatar.app.mirror.remote import Remote
from avatar.app.mirror.senders import Senders
from avatar.app.perceiving import Reader


class Running(NamedTuple):
    """The parts that need no picture. Setting `stop` ends the run."""

    desk: Desk
    feed: Feed
    reader: Reader
    senders: Senders
    remote: Remote | None
    stop: threading.Event
