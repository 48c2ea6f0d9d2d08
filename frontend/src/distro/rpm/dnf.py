"""Lists the packages that grant each wish, from a base's own repositories. Installs nothing.

Reads one JSON object on standard input, and writes to the file that it names: for the argument `grant` one
answer per wish, and for `describe` the enabled repositories.
"""

import configparser
import contextlib
import hashlib
import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import dnf
import hawkey

Json = dict[str, Any]

OWN_REPO = "gpufile"
OWN_FOLDER = Path("/tmp/own-packages")
# In seconds. dnf itself tries again only at once.
PAUSES = [0.5, 2, 5]
FLAGS = {"<<": "LT", "<=": "LE", "=": "EQ", ">=": "GE", ">>": "GT"}


class Base(dnf.Base):
    """Leaves out the advisories and the full lists of files, which take most of the time and seldom matter."""

    reads_everything = False

    def _add_repo_to_sack(self, repo: dnf.repo.Repo) -> None:
        if not self.reads_everything:
            # It is for dnf to say what is wrong with an index.
            with contextlib.suppress(hawkey.Exception):
                self.sack.load_repo(repo._repo, build_cache=True)
                return
        super()._add_repo_to_sack(repo)

    def read_everything(self) -> None:
        self.reads_everything = True
        # A parsed index remembers which files were looked for in it, so the two kinds are kept apart.
        self.conf.cachedir += "/whole"
        self.fill_sack(load_system_repo=True)


def open_base(job: Json) -> Base:
    root = job["root"]
    base = Base()
    conf = base.conf
    settings = [root + path for path in ("/etc/dnf/dnf.conf", "/etc/yum.conf") if os.path.isfile(root + path)]
    conf.installroot = root
    conf.arch = job["arch"]
    conf.ignorearch = True
    conf.substitutions.update_from_etc(root)
    conf.releasever = conf.substitutions.get("releasever") or dnf.rpm.detect_releasever(root) or job["release"]
    if settings:
        conf.config_file_path = settings[0]
        conf.read(settings[0])
    conf.reposdir = [root + "/etc/yum.repos.d"]
    conf.cachedir = job["cache"]
    conf.persistdir = "/tmp/dnf"
    conf.sslcacert = job["certificates"]
    conf.install_weak_deps = False
    conf.best = True
    base.read_all_repos()
    for repo in base.repos.iter_enabled():
        repo.metadata_expire = 0
        if route := job["routes"].get(repo.id):
            # Each address has its own login, so that a mirror never gets upstream's.
            repo.mirrorlist = repo.metalink = repo.username = repo.password = ""
            repo.baseurl = route["addresses"]
            route.setdefault("upstream_keys", list(repo.gpgkey))
            repo.gpgkey = route["keys"]
    return base


def load(repo: dnf.repo.Repo, root: str) -> None:
    """Reads a repository's index through passing faults, even one that the base allows to be skipped."""
    keys = list(repo.gpgkey)
    # A signed index is checked with the base's keys, which dnf would look for in this root.
    repo.gpgkey = [re.sub("^file://", f"file://{root}", key) for key in keys]
    for pause in [*PAUSES, None]:
        try:
            repo.load()
            break
        except dnf.exceptions.RepoError as error:
            if pause is not None:
                print(f"dnf: {error}; reading the index again", file=sys.stderr)
                time.sleep(pause)
            elif repo.skip_if_unavailable:
                print(f"dnf: {error}; going on without it, as `skip_if_unavailable` allows", file=sys.stderr)
                repo.disable()
            else:
                raise
    repo.gpgkey = keys
    # What has been read stands for the rest of this run.
    repo.metadata_expire = -1


def fill(base: dnf.Base) -> None:
    for repo in base.repos.iter_enabled():
        # It stays there when the base's own folder changes.
        repo.basecachedir = base.conf.cachedir
        load(repo, base.conf.installroot)
    base.fill_sack(load_system_repo=True)


def commented_address(repo: dnf.repo.Repo) -> str | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(re.sub(r"(?m)^#\s*baseurl\s*=", "commented=", Path(repo.repofile).read_text()))
    except (configparser.Error, UnicodeError):
        return None
    return parser.get(repo.id, "commented", fallback=None)


def describe_repositories(job: Json) -> list[Json]:
    with open_base(job) as base:
        return [
            {
                "id": repo.id,
                "addresses": list(repo.baseurl),
                "list": repo.metalink or repo.mirrorlist or None,
                "commented": commented_address(repo),
                "keys": list(repo.gpgkey),
                "variables": dict(base.conf.substitutions),
            }
            for repo in base.repos.iter_enabled()
        ]


def version_attributes(version: str) -> str:
    epoch, _, rest = version.rpartition(":")
    number, _, release = rest.partition("-")
    return f"epoch={quoteattr(epoch or '0')} ver={quoteattr(number)}" + (f" rel={quoteattr(release)}" if release else "")


def entries(relations: list[Json]) -> str:
    def bound(relation: Json) -> str:
        if "version" not in relation:
            return ""
        return f' flags="{FLAGS[relation["relation"]]}" {version_attributes(relation["version"])}'

    return "".join(f"<rpm:entry name={quoteattr(relation['name'])}{bound(relation)}/>" for relation in relations)


def exactly(record: Json) -> Json:
    return {"name": record["name"], "relation": "=", "version": record["version"]}


def describe(record: Json, arch: str, requires: list[Json]) -> str:
    return (
        f'<package type="rpm"><name>{escape(record["name"])}</name><arch>{arch}</arch>'
        f'<version {version_attributes(record["version"])}/><location href="none"/><format>'
        f'<rpm:provides>{entries([exactly(record), *record["provides"]])}</rpm:provides>'
        f"<rpm:requires>{entries(requires)}</rpm:requires></format></package>"
    )


def wish_name(index: int) -> str:
    return f"wanted-{index}"


def offer_own_packages(base: dnf.Base, job: Json) -> None:
    """Our packages, and one that stands for each wish, as a repository."""
    ours = [exactly(record) for record in job["ours"]]
    packages = [describe(record, job["arch"], []) for record in job["ours"]]
    for index, wish in enumerate(job["wishes"]):
        record = {"name": wish_name(index), "version": "1-1", "provides": []}
        packages.append(describe(record, job["arch"], ours + [first for first, *_ in wish["requirements"]]))
    primary = f'<metadata packages="{len(packages)}">{"".join(packages)}</metadata>'.encode()
    repodata = OWN_FOLDER / "repodata"
    repodata.mkdir(parents=True)
    (repodata / "primary.xml").write_bytes(primary)
    (repodata / "repomd.xml").write_text(
        f'<repomd><data type="primary"><checksum type="sha256">{hashlib.sha256(primary).hexdigest()}</checksum>'
        '<location href="repodata/primary.xml"/></data></repomd>'
    )
    base.repos.add_new_repo(
        OWN_REPO, base.conf, baseurl=[OWN_FOLDER.as_uri()], metadata_expire=0, module_hotfixes=True, repo_gpgcheck=False
    )


def newest(base: dnf.Base, name: str, arch: str) -> list[dnf.package.Package]:
    candidates = base.sack.query().available().filter(name=name, arch=[arch, "noarch"], reponame__neq=OWN_REPO)
    return list(candidates.latest())[:1]


def borrow_provides(job: Json) -> None:
    """What is not compiled yet is taken to provide what the distro's package of that name does."""
    with open_base(job) as base:
        fill(base)
        for record in job["ours"]:
            if record["name"] in job["uncompiled"]:
                for package in newest(base, record["name"], job["arch"]):
                    record["provides"] += [{"name": str(name)} for name in package.provides if ".so" in str(name)]


def addresses(package: dnf.package.Package, route: Json) -> list[str]:
    """The package on each of its repository's mirrors, the preferred one first."""
    mirrors = route.get("upstream") or [*package.repo._repo.getMirrors(), *package.repo.baseurl]
    if package.baseurl:
        mirrors = [package.baseurl]
    return [f"{mirror.rstrip('/')}/{package.location}" for mirror in mirrors if mirror.startswith("http")]


def listed(package: dnf.package.Package, job: Json) -> Json:
    route = job["routes"].get(package.reponame) or {}
    kind, checksum = package.chksum
    return {
        "name": package.name,
        "version": package.evr,
        "urls": addresses(package, route),
        "sha256": checksum.hex() if kind == hawkey.CHKSUM_SHA256 else None,
        "size": package.downloadsize,
        "keys": route.get("upstream_keys", list(package.repo.gpgkey)) if package.repo.gpgcheck else None,
    }


def grant_onto_base(base: dnf.Base, index: int, job: Json) -> Json:
    arch = job["arch"]
    base.reset(goal=True)
    gone = set(job["remove"]) - {record["name"] for record in job["ours"]}
    needed = {first["name"] for first, *_ in job["wishes"][0]["requirements"]}
    for package in base.sack.query().installed().filter(name=sorted(gone)):
        # Removing a package also rules out every other of its name.
        if package.name in needed:
            base.distro_sync(package.name)
        else:
            base.package_remove(package)
    try:
        base.install(wish_name(index))
        base.resolve()
    except dnf.exceptions.DepsolveError as error:
        return {"Err": str(error).strip().replace("package wanted-", "wanted-").replace(f"{wish_name(index)}-1-1.{arch}", "the recipe")}
    return {"Ok": [listed(package, job) for package in base.transaction.install_set if package.reponame != OWN_REPO]}


def grant_alone(base: dnf.Base, wish: Json, job: Json) -> Json:
    packages = set()
    for alternatives in wish["requirements"]:
        found = [package for relation in alternatives for package in newest(base, relation["name"], job["arch"])]
        if not found:
            return {"Err": f"no enabled repository has {alternatives[0]['name']}"}
        packages.add(found[0])
    return {"Ok": [listed(package, job) for package in packages]}


def hide_namesakes(base: dnf.Base, job: Json) -> None:
    names = [record["name"] for record in job["ours"]]
    base.sack.add_excludes(base.sack.query().available().filter(name=names, reponame__neq=OWN_REPO))


def grant_all(base: dnf.Base, job: Json) -> list[Json]:
    return [
        grant_onto_base(base, index, job) if wish["onto_base"] else grant_alone(base, wish, job)
        for index, wish in enumerate(job["wishes"])
    ]


def may_lack_a_file(base: dnf.Base, answer: Json, arch: str) -> bool:
    """A package that needs a file which nothing seems to have is refused, or gives way to an older one."""
    return "Err" in answer or any(
        package.evr != chosen["version"] for chosen in answer["Ok"] for package in newest(base, chosen["name"], arch)
    )


def any_candidate_lacks_a_file(base: dnf.Base, job: Json) -> bool:
    """Such a package also gives way to one of another name, which the answer does not show."""
    packages = base.sack.query().apply()
    wishes = [wish_name(index) for index, wish in enumerate(job["wishes"]) if wish["onto_base"]]
    candidates, seen = list(packages.filter(name=wishes)), set[str]()
    while candidates:
        for need in candidates.pop().requires:
            if str(need) in seen:
                continue
            seen.add(str(need))
            providers = list(packages.filter(provides=need))
            if not providers and "/" in str(need):
                return True
            if not any(provider.installed for provider in providers):
                candidates += providers
    return False


def grant(job: Json) -> list[Json]:
    if job["uncompiled"]:
        borrow_provides(job)
    with open_base(job) as base:
        offer_own_packages(base, job)
        fill(base)
        hide_namesakes(base, job)
        if not any_candidate_lacks_a_file(base, job):
            answers = grant_all(base, job)
            if not any(may_lack_a_file(base, answer, job["arch"]) for answer in answers):
                return answers
        base.read_everything()
        hide_namesakes(base, job)
        return grant_all(base, job)


def main() -> None:
    job = json.load(sys.stdin)
    task = {"describe": describe_repositories, "grant": grant}[sys.argv[1]]
    Path(job["output"]).write_text(json.dumps(task(job)))


try:
    main()
except dnf.exceptions.Error as failure:
    sys.exit(f"dnf: {failure}")
