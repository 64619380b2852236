"""The table of API calls. A handler's signature is the call's parameter list, in the platform's own spelling."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin

from vmflow.sandbox.decort.errors import Refusal, require
from vmflow.sandbox.decort.records import Record
from vmflow.sandbox.decort.state import State

Form = dict[str, list[str]]
Handler = TypeVar("Handler", bound=Callable[..., Any])

BOOLEANS = {"true": True, "True": True, "1": True, "false": False, "False": False, "0": False}
SUBSTRING_FILTERS = {"name", "accountName", "rgName", "extNetName", "sepName", "network", "acl"}
INTEGER_FILTERS = {"by_id", "account_id", "imageSize", "diskMaxSize", "createdAfter", "createdBefore", "page", "size"}
BOOLEAN_FILTERS = {"public", "hotResize", "bootable", "shared"}


@dataclass(frozen=True)
class Reply:
    """An answer whose status is not simply 200."""

    status: int
    body: Any


@dataclass
class Endpoint:
    handler: Callable[..., Any]
    writes: bool
    only: Mapping[str, Collection[str]] = field(default_factory=dict)  # the versions that know a parameter
    is_list: bool = False
    paged: Literal["always", "after 3.8.6", "never"] = "never"
    filters: Mapping[str, str] = field(default_factory=dict)  # parameter to record key; none up to 3.8.6

    def __post_init__(self) -> None:
        self.signature = inspect.signature(self.handler)

    def _own(self, version: str) -> list[inspect.Parameter]:
        parameters = list(self.signature.parameters.values())[1:]
        return [item for item in parameters if version in self.only.get(item.name, (version,))]

    def _listing(self, version: str) -> list[str]:
        if version == "3.8.6":
            return ["page", "size"] if self.paged == "always" else []
        return [*self.filters, *([] if self.paged == "never" else ["page", "size"])]

    def unknown(self, version: str, form: Form) -> list[str]:
        return sorted(form.keys() - {item.name for item in self._own(version)} - set(self._listing(version)))

    def call(self, state: State, form: Form) -> Reply:
        if state.guesses.unknown_parameters == "refused" and (unknown := self.unknown(state.version, form)):
            raise Refusal("invalid", f"unknown parameter {', '.join(unknown)}")
        given = {name: values for name, values in form.items() if any(values)}  # an empty value is an unset one
        arguments = {}
        for item in self._own(state.version):
            if item.name in given:
                arguments[item.name] = _parse(item.name, given[item.name], item.annotation)
            else:
                require(item.default is not item.empty, f"{item.name} Field required")
        try:
            result = self.handler(state, **arguments)
        except Refusal as refusal:
            boolean = self.signature.return_annotation is bool
            if boolean and refusal.reason == "wrong_state" and state.guesses.refusal_is_false:
                return Reply(200, False)
            raise
        if isinstance(result, Reply):
            return result
        if not self.is_list:
            return Reply(200, _public(result, state.guesses.nulls_for_empty))
        names = [name for name in self._listing(state.version) if name in given]
        return Reply(200, self._page(state, result, {name: _parse(name, given[name], _type(name)) for name in names}))

    def _page(self, state: State, rows: list[Record], query: dict[str, Any]) -> Any:
        guesses, page, size = state.guesses, query.pop("page", 0), query.pop("size", 0)
        require(page >= 0 and size >= 0, "page and size must not be negative")
        for name, wanted in query.items():
            if wanted or name in BOOLEAN_FILTERS:
                key = self.filters[name]
                rows = [row for row in rows if _matches(name, wanted, row[key], guesses.filters_ignore_case)]
        shown = rows[::-1] if guesses.newest_first else rows
        if guesses.page_size_cap and self.paged != "never" and (size or guesses.cap_applies_unpaged):
            size = min(size or guesses.page_size_cap, guesses.page_size_cap)
        if size:
            start = max(page - guesses.first_page, 0) * size
            shown = shown[start : start + size]
        data = [_public(row, guesses.nulls_for_empty) for row in shown]
        if state.version == "3.8.6":
            return data
        return {"data": data, "entryCount": len(rows if guesses.entry_count == "matches" else data)}


ENDPOINTS: dict[str, Endpoint] = {}


def _register(path: str, **options: Any) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ENDPOINTS[path] = Endpoint(handler, **options)
        return handler

    return register


def read(path: str) -> Callable[[Handler], Handler]:
    return _register(path, writes=False)


def write(path: str, **options: Any) -> Callable[[Handler], Handler]:
    return _register(path, writes=True, **options)


def listing(path: str, filters: str = "", paged: str = "always", **options: Any) -> Callable[[Handler], Handler]:
    """`filters` names the parameters, each as `parameter=key` where the record calls it something else."""
    keys = {word.partition("=")[0]: word.rpartition("=")[2] for word in filters.split()}
    return _register(path, writes=False, is_list=True, paged=paged, filters=keys, **options)


def _type(name: str) -> type:
    if name in BOOLEAN_FILTERS:
        return bool
    return int if name in INTEGER_FILTERS or name.endswith("Id") else str


def _parse(name: str, values: list[str], kind: Any) -> Any:
    if isinstance(kind, UnionType):
        kind = get_args(kind)[0]
    if get_origin(kind) is list:
        return values
    require(len(values) == 1, f"{name} is given more than once")
    text = values[0]
    if get_origin(kind) is Literal:
        require(text in get_args(kind), f"{name} must be one of {', '.join(filter(None, get_args(kind)))}")
    if kind is bool:
        require(text in BOOLEANS, f"{name} must be a boolean")
        return BOOLEANS[text]
    if kind is int:
        require(text.removeprefix("-").isdecimal(), f"{name} must be an integer")
        return int(text)
    return text


def _matches(name: str, wanted: Any, value: Any, ignore_case: bool) -> bool:
    if isinstance(value, list):
        return any(_matches(name, wanted, item, ignore_case) for item in value)
    if name in ("createdAfter", "createdBefore"):
        return bool(value > wanted if name == "createdAfter" else value < wanted)
    if name in SUBSTRING_FILTERS:
        return wanted.lower() in value.lower() if ignore_case else wanted in value
    return bool(wanted == value)


def _public(value: Any, nulls: bool) -> Any:
    """A copy without the keys that only filters read."""
    if isinstance(value, list):
        return [_public(item, nulls) for item in value]
    if not isinstance(value, dict):
        return value
    shown = {}
    for key, item in value.items():
        if nulls and item in ([], {}):
            item = None
        if not key.startswith("_"):
            shown[key] = item if key in ("tags", "userdata") else _public(item, nulls)  # these two are the user's own
    return shown
