"""Reads an `Input` on standard input, and writes its `Reply` to the file that is named."""

import json
import sys
from pathlib import Path

import dnf

from contract import Reply
from grant import grant
from repositories import UnreadError


def main() -> None:
    reply: Reply
    try:
        reply = {"granted": grant(json.load(sys.stdin))}
    except UnreadError as error:
        reply = {"unread": error.indexes}
    except dnf.exceptions.Error as error:
        sys.exit(f"dnf: {error}")
    Path(sys.argv[1]).write_text(json.dumps(reply))


main()
