"""What `script.rs` sends, and what it reads back."""

from typing import Literal, NotRequired, TypedDict


class Relation(TypedDict):
    name: str
    relation: NotRequired[str]
    version: NotRequired[str]


class Record(TypedDict):
    name: str
    version: str
    provides: list[Relation]


class Wish(TypedDict):
    requirements: list[list[Relation]]
    purpose: Literal["dependencies", "user-packages", "sysroot"]


class Query(TypedDict):
    ours: list[Record]
    uncompiled: list[str]
    remove: list[str]
    wishes: list[Wish]


class Input(TypedDict):
    query: Query
    root: str
    variables: dict[str, str]
    main: dict[str, str]
    repositories: list[tuple[str, dict[str, str]]]
    arch: str
    cache: str
    certificates: str
    scratch: str


class Listed(TypedDict):
    name: str
    version: str
    repository: str
    folder: str | None
    location: str
    sha256: str | None
    size: int


class Answer(TypedDict, total=False):
    Ok: list[Listed]
    Err: str


class Granted(TypedDict):
    answers: list[Answer]
    mirrors: dict[str, list[str]]
    offers_glibc: bool


class Unread(TypedDict):
    id: str
    error: str
    mirror_errors: list[str]


class Reply(TypedDict, total=False):
    granted: Granted
    unread: list[Unread]
