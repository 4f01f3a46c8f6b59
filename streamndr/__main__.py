"""`python -m streamndr` is the `streamndr` command."""

import sys

from streamndr.cli import main

if __name__ == "__main__":
    sys.exit(main())
