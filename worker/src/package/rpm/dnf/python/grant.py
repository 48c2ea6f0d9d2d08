"""Lists the packages that grant each wish. Installs nothing."""

import dnf
import hawkey

from contract import Answer, Granted, Input, Listed, Wish
from own_packages import OWN_REPO, offer_own_packages, wish_name
from repositories import Base, fill, open_base


def newest(base: dnf.Base, name: str, arch: str) -> list[dnf.package.Package]:
    candidates = base.sack.query().available().filter(name=name, arch=[arch, "noarch"], reponame__neq=OWN_REPO)
    return list(candidates.latest())[:1]


def borrow_provides(job: Input) -> None:
    """What is not compiled yet is taken to provide what the distro's package of that name does."""
    with open_base(job) as base:
        fill(base)
        for record in job["query"]["ours"]:
            if record["name"] in job["query"]["uncompiled"]:
                for package in newest(base, record["name"], job["arch"]):
                    record["provides"] += [{"name": str(name)} for name in package.provides if ".so" in str(name)]


def listed(package: dnf.package.Package, arch: str) -> Listed:
    kind, checksum = package.chksum
    return {
        "name": package.name if package.arch in (arch, "noarch") else f"{package.name}:{package.arch}",
        "version": package.evr,
        "repository": package.reponame,
        "folder": package.baseurl or None,
        "location": package.location,
        "sha256": checksum.hex() if kind == hawkey.CHKSUM_SHA256 else None,
        "size": package.downloadsize,
    }


def grant_onto_base(base: dnf.Base, index: int, job: Input) -> Answer:
    arch = job["arch"]
    base.reset(goal=True)
    gone = set(job["query"]["remove"]) - {record["name"] for record in job["query"]["ours"]}
    dependencies = [wish for wish in job["query"]["wishes"] if wish["purpose"] == "dependencies"]
    needed = {first["name"] for wish in dependencies for first, *_ in wish["requirements"]}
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
        reason = str(error).strip().replace("package wanted-", "wanted-")
        return {"Err": reason.replace(f"{wish_name(index)}-1-1.{arch}", "the recipe")}
    return {"Ok": [listed(package, arch) for package in base.transaction.install_set if package.reponame != OWN_REPO]}


def grant_alone(base: dnf.Base, wish: Wish, job: Input) -> Answer:
    packages = set()
    for alternatives in wish["requirements"]:
        found = [package for relation in alternatives for package in newest(base, relation["name"], job["arch"])]
        if not found:
            return {"Err": f"no enabled repository has {alternatives[0]['name']}"}
        packages.add(found[0])
    return {"Ok": [listed(package, job["arch"]) for package in packages]}


def hide_namesakes(base: dnf.Base, job: Input) -> None:
    names = [record["name"] for record in job["query"]["ours"]]
    # An earlier build's rdma-core or UCX stays too, unless this one replaces it.
    earlier = base.sack.query().installed().filter(release="1.gpufile")
    names += [package.name for package in earlier if package.name not in job["query"]["remove"]]
    base.sack.add_excludes(base.sack.query().available().filter(name=names, reponame__neq=OWN_REPO))


def grant_all(base: dnf.Base, job: Input) -> list[Answer]:
    return [
        grant_onto_base(base, index, job) if wish["purpose"] != "sysroot" else grant_alone(base, wish, job)
        for index, wish in enumerate(job["query"]["wishes"])
    ]


def may_lack_a_file(base: dnf.Base, answer: Answer, arch: str) -> bool:
    """A package that needs a file which nothing seems to have is refused, or gives way to an older one."""
    return "Err" in answer or any(
        package.evr != chosen["version"] for chosen in answer["Ok"] for package in newest(base, chosen["name"], arch)
    )


def any_candidate_lacks_a_file(base: dnf.Base, job: Input) -> bool:
    """Such a package also gives way to one of another name, which the answer does not show."""
    packages = base.sack.query().apply()
    wishes = [wish_name(index) for index, wish in enumerate(job["query"]["wishes"]) if wish["purpose"] != "sysroot"]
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


def grant_with_least_reading(base: Base, job: Input) -> list[Answer]:
    hide_namesakes(base, job)
    if not any_candidate_lacks_a_file(base, job):
        answers = grant_all(base, job)
        if not any(may_lack_a_file(base, answer, job["arch"]) for answer in answers):
            return answers
    base.read_everything()
    hide_namesakes(base, job)
    return grant_all(base, job)


def grant(job: Input) -> Granted:
    if job["query"]["uncompiled"]:
        borrow_provides(job)
    with open_base(job) as base:
        offer_own_packages(base, job)
        fill(base)
        return {
            "answers": grant_with_least_reading(base, job),
            "mirrors": {repo.id: list(repo._repo.getMirrors()) for repo in base.repos.iter_enabled()},
            "offers_glibc": bool(base.sack.query(hawkey.IGNORE_EXCLUDES).available().filter(name="glibc")),
        }
