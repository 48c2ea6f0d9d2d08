"""Reads a `Job` of `script.rs` on standard input, and writes its `Reply` to the file that is named."""

import json
import sys
from pathlib import Path

import dnf

from grant import grant
from repositories import Json, UnreadError


def main() -> None:
    reply: Json
    try:
        reply = {"granted": grant(json.load(sys.stdin))}
    except UnreadError as error:
        reply = {"unread": error.indexes}
    except dnf.exceptions.Error as error:
        sys.exit(f"dnf: {error}")
    Path(sys.argv[1]).write_text(json.dumps(reply))


main()
