"""`python -m keepsight`."""

import sys

from keepsight.cli.app import console

sys.exit(console())
