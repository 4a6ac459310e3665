"""``make docs``: rewrites the tables of the docs, and lists the outdated results."""

import sys
from pathlib import Path

from autobayes.errors import UserError
from publishing.folders import COMMITTED
from publishing.pages import refresh

if __name__ == "__main__":
    if sys.argv[1:] or not COMMITTED.is_dir():
        sys.exit(f"autobayes: run this without arguments, in the folder that holds {COMMITTED}.")
    try:
        refresh(Path())
    except (UserError, OSError) as error:
        sys.exit(f"autobayes: {error}")
