"""Rewrites Debian's package records as entries of an rpm index, to give a small one its real size.

Arguments: Debian's Packages, its Contents, and every how manyth package to take. Writes primary.xml and
filelists.xml, without their outer elements. Every name starts with `pad-`, so nothing real is provided.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path
from xml.sax.saxutils import escape

Record = dict[str, str]


def records(packages: Path) -> list[Record]:
    stanzas = packages.read_text().strip().split("\n\n")
    return [dict(re.findall(r"^(\S+): (.*)$", stanza, re.MULTILINE)) for stanza in stanzas]


def files_by_package(contents: Path) -> dict[str, list[str]]:
    files = defaultdict(list)
    with contents.open(errors="replace") as lines:
        for line in lines:
            path, owner = line.rsplit(None, 1)
            files[owner.rpartition("/")[2]].append(path)
    return files


def entries(relations: str) -> str:
    return "".join(f'<rpm:entry name="pad-{name}"/>' for name in re.findall(r"(?:^|, )([^\s,]+)", relations))


def primary(record: Record) -> str:
    name, description = record["Package"], escape(record["Description"])
    return (
        f'<package type="rpm"><name>pad-{name}</name><arch>noarch</arch><version epoch="0" ver="1" rel="1"/>'
        f'<checksum type="sha256" pkgid="YES">{record["SHA256"]}</checksum>'
        f"<summary>{description}</summary><description>{description}</description>"
        f'<url>{escape(record.get("Homepage", ""))}</url><size package="{record["Size"]}"/>'
        f'<location href="Packages/pad-{name}.rpm"/><format>'
        f'<rpm:provides>{entries(name)}{entries(record.get("Provides", ""))}</rpm:provides>'
        f'<rpm:requires>{entries(record.get("Depends", ""))}</rpm:requires></format></package>\n'
    )


def file_list(record: Record, paths: list[str]) -> str:
    files = "".join(f"<file>/opt/pad-{escape(path)}</file>\n" for path in paths)
    return (
        f'<package pkgid="{record["SHA256"]}" name="pad-{record["Package"]}" arch="noarch">'
        f'<version epoch="0" ver="1" rel="1"/>\n{files}</package>\n'
    )


def main(packages: str, contents: str, step: str) -> None:
    chosen, files = records(Path(packages))[:: int(step)], files_by_package(Path(contents))
    Path("primary.xml").write_text("".join(map(primary, chosen)))
    Path("filelists.xml").write_text("".join(file_list(record, files[record["Package"]]) for record in chosen))


main(*sys.argv[1:])
