"""yum's version lock, for the dnf that plays yum: the same list, in the same format."""

from fnmatch import fnmatchcase
from pathlib import Path

import dnf
import dnf.cli

LIST = Path("/etc/yum/pluginconf.d/versionlock.list")


def spelling(package):
    return f"{package.epoch}:{package.name}-{package.version}-{package.release}"


def locks():
    lines = (line.strip() for line in LIST.read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


class Command(dnf.cli.Command):
    aliases = ("versionlock",)
    summary = "keep packages at their installed versions"

    @staticmethod
    def set_argparser(parser):
        parser.add_argument("words", nargs="*", metavar="[add|list|clear] PACKAGE")

    def run(self):
        words = self.opts.words or ["list"]
        if words == ["list"]:
            print(*locks(), sep="\n")
        elif words == ["clear"]:
            LIST.write_text("")
        else:
            self.base.fill_sack(load_available_repos=False)
            names = words[1:] if words[0] == "add" else words
            packages = self.base.sack.query().installed().filter(name__glob=names)
            with LIST.open("a") as file:
                file.writelines(f"{spelling(package)}.*\n" for package in packages)


class Plugin(dnf.Plugin):
    name = "versionlock"

    def __init__(self, base, cli):
        super().__init__(base, cli)
        if cli:
            cli.register_command(Command)

    def sack(self):
        for lock in locks():
            name = lock.partition(":")[2].rsplit("-", 2)[0]
            builds = self.base.sack.query().available().filter(name=name)
            others = [each for each in builds if not fnmatchcase(f"{spelling(each)}.{each.arch}", lock)]
            self.base.sack.add_excludes(builds.filter(pkg=others))
