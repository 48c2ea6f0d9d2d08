"""Offers dnf the recipe's own packages, and one that stands for each wish, as a repository."""

import hashlib
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import dnf

from contract import Input, Record, Relation

OWN_REPO = "gpufile"
FLAGS = {"<<": "LT", "<=": "LE", "=": "EQ", ">=": "GE", ">>": "GT"}


def version_attributes(version: str) -> str:
    epoch, _, rest = version.rpartition(":")
    number, _, release = rest.partition("-")
    attributes = f"epoch={quoteattr(epoch or '0')} ver={quoteattr(number)}"
    return f"{attributes} rel={quoteattr(release)}" if release else attributes


def entries(relations: list[Relation]) -> str:
    def bound(relation: Relation) -> str:
        if "version" not in relation:
            return ""
        return f' flags="{FLAGS[relation["relation"]]}" {version_attributes(relation["version"])}'

    return "".join(f"<rpm:entry name={quoteattr(relation['name'])}{bound(relation)}/>" for relation in relations)


def exactly(record: Record) -> Relation:
    return {"name": record["name"], "relation": "=", "version": record["version"]}


def describe(record: Record, arch: str, requires: list[Relation]) -> str:
    return (
        f'<package type="rpm"><name>{escape(record["name"])}</name><arch>{arch}</arch>'
        f'<version {version_attributes(record["version"])}/><location href="none"/><format>'
        f'<rpm:provides>{entries([exactly(record), *record["provides"]])}</rpm:provides>'
        f"<rpm:requires>{entries(requires)}</rpm:requires></format></package>"
    )


def wish_name(index: int) -> str:
    return f"wanted-{index}"


def offer_own_packages(base: dnf.Base, job: Input) -> None:
    ours = [exactly(record) for record in job["query"]["ours"]]
    packages = [describe(record, job["arch"], []) for record in job["query"]["ours"]]
    for index, wish in enumerate(job["query"]["wishes"]):
        record: Record = {"name": wish_name(index), "version": "1-1", "provides": []}
        packages.append(describe(record, job["arch"], ours + [first for first, *_ in wish["requirements"]]))
    primary = f'<metadata packages="{len(packages)}">{"".join(packages)}</metadata>'.encode()
    folder = Path(job["scratch"], "own-packages")
    repodata = folder / "repodata"
    repodata.mkdir(parents=True, exist_ok=True)
    (repodata / "primary.xml").write_bytes(primary)
    (repodata / "repomd.xml").write_text(
        f'<repomd><data type="primary"><checksum type="sha256">{hashlib.sha256(primary).hexdigest()}</checksum>'
        '<location href="repodata/primary.xml"/></data></repomd>'
    )
    base.repos.add_new_repo(
        OWN_REPO, base.conf, baseurl=[folder.as_uri()], metadata_expire=0, module_hotfixes=True, repo_gpgcheck=False
    )
