"""`python -m keepsight`."""

import sys

from keepsight.cli.app import main

sys.exit(main())
