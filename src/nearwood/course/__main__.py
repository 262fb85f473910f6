"""`python -m nearwood.course COMMAND ...`, which the executables at the project's root call."""

import sys

from nearwood.course import commands

sys.exit(getattr(commands, sys.argv.pop(1))())
