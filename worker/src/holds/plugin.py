"""Hides from dnf and yum the builds that gpufile's rules hold back, unless the command names one by its version.

yum runs on Python 2.6, so the annotations are comments.
"""

import re
import sys
from collections import defaultdict
from fnmatch import fnmatchcase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

RULES = "/etc/gpufile-holds"
EXCLUDING_OPTIONS = ("-x", "--exclude", "--excludepkgs")


class Rule:
    def __init__(self, line):
        # type: (str) -> None
        self.component, self.verb, self.name, version = line.split()
        self.version = version.split(":")[-1]


class Build:
    def __init__(self, package):
        # type: (Any) -> None
        self.package = package
        self.name = str(package.name)
        self.version = str(package.version + "-" + package.release)
        # A library's packages, such as libnccl and libnccl-devel, share this and their version.
        library = re.match("lib[a-z]+", self.name)
        self.library = library.group() if library else None

    def is_named_by(self, word):
        # type: (str) -> bool
        """Whether the word is a name with a version, as in libnccl-2.21.5-1+cuda12.4."""
        versions = [self.package.version, self.version, self.version + "." + self.package.arch]
        starts = [self.name + "-", self.name + "-" + str(self.package.epoch) + ":"]
        spellings = [start + version for start in starts for version in versions]
        return not fnmatchcase(self.name, word) and any(fnmatchcase(spelling, word) for spelling in spellings)


def read_rules(disabled_excludes):
    # type: (list[str]) -> list[Rule]
    if "all" in disabled_excludes or "main" in disabled_excludes:
        return []
    try:
        with open(RULES) as file:
            return [Rule(line) for line in file if line.strip() and not line.startswith("#")]
    except IOError:  # noqa: UP024
        return []


def rules_for(name, rules):
    # type: (str, list[Rule]) -> list[Rule]
    return [rule for rule in rules if fnmatchcase(name, rule.name)]


def held_among(installed, rules):
    # type: (list[Any], list[Rule]) -> list[Build]
    keeping = [rule for rule in rules if rule.verb != "refuse"]
    return [Build(package) for package in installed if rules_for(package.name, keeping)]


def allowed_among(builds, rules, held):
    # type: (list[Build], list[Rule], list[Build]) -> list[Build]
    """The builds have one name, which each of the rules covers."""
    name, library = builds[0].name, builds[0].library
    installed = [build.version for build in held if build.name == name]
    if installed:
        return [build for build in builds if build.version in installed]
    choices = [build.version for build in held if library and build.library == library]
    choices += [rule.version for rule in rules if rule.verb in ("take", "prefer")]
    for version in choices:
        chosen = [build for build in builds if build.version == version]
        if chosen:
            return chosen
    refused = [rule.version for rule in rules if rule.verb == "refuse"]
    return [build for build in builds if not any(fnmatchcase(build.version, pattern) for pattern in refused)]


def wanted_words():
    # type: () -> list[str]
    return [word for place, word in enumerate(sys.argv[1:]) if sys.argv[place] not in EXCLUDING_OPTIONS]


def asks_for(hidden, visible):
    # type: (list[Build], list[Build]) -> bool
    words = [word for word in wanted_words() if any(build.is_named_by(word) for build in hidden)]
    return any(not any(build.is_named_by(word) for build in visible) for word in words)


def hidden_among(available, rules, held):
    # type: (list[Any], list[Rule], list[Build]) -> list[Any]
    by_name = defaultdict(list)
    for package in available:
        by_name[package.name].append(Build(package))
    visible = list(held)
    hidden = defaultdict(list)  # type: dict[str, list[Build]]
    for name, builds in by_name.items():
        own = rules_for(name, rules)
        if own:
            allowed = allowed_among(builds, own, held)
            visible += allowed
            hidden[own[0].component] += [build for build in builds if build not in allowed]
    # A build needs others of its component at the same version, so the whole component is let go.
    return [build.package for builds in hidden.values() if not asks_for(builds, visible) for build in builds]


def is_installing():
    # type: () -> bool
    return "install" in sys.argv


if sys.version_info[0] == 2:  # noqa: UP036
    requires_api_version = "2.5"

    def exclude_hook(conduit):
        # type: (Any) -> None
        rules = read_rules(conduit.getConf().disable_excludes)
        if not rules:
            return
        sack, patterns = conduit._base.pkgSack, list(set(rule.name for rule in rules))
        held = held_among(conduit.getRpmDB().returnPackages(patterns=patterns), rules)
        hidden = hidden_among(sack.returnPackages(patterns=patterns), rules, held)
        if not is_installing():
            for build in held:
                heirs = build.package.obsoletedBy(sack.searchObsoletes(build.name))
                hidden += [heir for heir in heirs if heir.name != build.name]
        for package in hidden:
            conduit.delPackage(package)

else:
    import dnf

    class Holds(dnf.Plugin):
        name = "gpufile"

        def sack(self):
            # type: () -> None
            rules = read_rules(list(self.base.conf.disable_excludes))
            if not rules:
                return
            packages = self.base.sack.query().apply()
            covered = packages.filter(name__glob=list(set(rule.name for rule in rules)))
            held = held_among(list(covered.installed()), rules)
            hidden = hidden_among(list(covered.available()), rules, held)
            if held and not is_installing():
                heirs = packages.available().filter(obsoletes=[build.package for build in held])
                hidden += list(heirs.filter(name__neq=[build.name for build in held]))
            if not hidden:
                return
            self.base.sack.add_excludes(packages.filter(pkg=hidden))
            if not is_installing() and self.has_blocked_update(hidden):
                # As apt does, it then leaves that update out and makes the others.
                self.base.conf.best = False

        def has_blocked_update(self, hidden):
            # type: (list[Any]) -> bool
            packages = self.base.sack.query().apply()
            needs = [need for update in packages.upgrades().latest() for need in update.requires]
            offered = set(str(offer).split()[0] for package in hidden for offer in package.provides)
            return any(not packages.filter(provides=need) for need in needs if str(need).split()[0] in offered)
