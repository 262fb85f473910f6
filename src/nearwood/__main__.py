"""`python -m nearwood`."""

import sys

from nearwood.cli import main

sys.exit(main())
