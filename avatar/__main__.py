"""`python -m avatar` is the `mien` command."""

import sys

from avatar.app.cli import main

sys.exit(main())
