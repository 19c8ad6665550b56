"""`python -m airhockey_policy` is the `airhockey` command."""

import sys

from airhockey_policy.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
