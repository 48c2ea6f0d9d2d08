"""Gives dnf the settings that were found in a base, and has it read the indexes."""

import contextlib
import sys

import dnf
import hawkey

from contract import Input, Unread

# They name files of the base, and the steps that download packages would not have them.
TLS_FILES = {f"{prefix}ssl{file}" for prefix in ("", "proxy_") for file in ("cacert", "clientcert", "clientkey")}


class UnreadError(Exception):
    def __init__(self, indexes: list[Unread]) -> None:
        super().__init__()
        self.indexes = indexes


class Base(dnf.Base):
    """Leaves out the advisories and the full lists of files, which take most of the time and seldom matter."""

    reads_everything = False

    def _add_repo_to_sack(self, repo: dnf.repo.Repo) -> None:
        if not self.reads_everything:
            # It is for dnf to say what is wrong with an index.
            with contextlib.suppress(hawkey.Exception):
                self.sack.load_repo(repo._repo, build_cache=True)
                return
        try:
            super()._add_repo_to_sack(repo)
        except dnf.exceptions.RepoError as error:
            # dnf would skip the repository in silence, if its settings allow.
            raise UnreadError([{"id": repo.id, "error": str(error), "mirror_errors": []}]) from error

    def read_everything(self) -> None:
        self.reads_everything = True
        # A parsed index remembers which files were looked for in it, so the two kinds are kept apart.
        self.conf.cachedir += "/whole"
        self.fill_sack(load_system_repo=True)


def configure(section: dnf.conf.config.BaseConfig, name: str, options: dict[str, str]) -> None:
    """As dnf does, it ignores the options that it does not know, and tells of values that it cannot take."""
    for option, value in options.items():
        if section._has_option(option) and option not in TLS_FILES:
            try:
                section.set_or_append_opt_value(option, "" if value == "None" else value, dnf.conf.PRIO_REPOCONFIG)
            except dnf.exceptions.ConfigError:
                print(f"dnf: the value of `{option}` in [{name}] is not valid, and is ignored", file=sys.stderr)


def open_base(job: Input) -> Base:
    # Left to make its own settings, dnf would look for a release in the toolchain's database.
    conf = dnf.conf.Conf()
    base = Base(conf)
    configure(conf, "main", job["main"])
    conf.installroot = job["root"]
    conf.arch = job["arch"]
    conf.substitutions.update(job["variables"])
    conf.ignorearch = True
    conf.cachedir = job["cache"]
    conf.cacheonly = False
    conf.persistdir = job["scratch"]
    conf.sslcacert = job["certificates"]
    conf.install_weak_deps = False
    conf.best = True
    for name, options in job["repositories"]:
        repo = dnf.repo.Repo(name, conf)
        configure(repo, name, options)
        if authorization := options.get("#authorization"):
            repo.set_http_headers([f"Authorization: {authorization}"])
        repo.enable()
        repo.metadata_expire = 0
        base.repos.add(repo)
    return base


def fill(base: Base) -> None:
    unread: list[Unread] = []
    for repo in base.repos.iter_enabled():
        # It stays there when the base's own folder changes.
        repo.basecachedir = base.conf.cachedir
        # dnf replaces this set as soon as it has failed.
        mirror_errors = repo._md_pload.mirror_failures
        try:
            repo.load()
        except dnf.exceptions.RepoError as error:
            unread.append({"id": repo.id, "error": str(error), "mirror_errors": list(mirror_errors)})
        # What has been read stands for the rest of this run.
        repo.metadata_expire = -1
    if unread:
        raise UnreadError(unread)
    base.fill_sack(load_system_repo=True)
