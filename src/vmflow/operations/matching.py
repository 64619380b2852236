"""Which VMs a flow is for that has no file: those with certain labels, those with certain tags, or both."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated

from pydantic import AfterValidator, Field

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.selectors import LabelSelector
from vmflow.core.values import Integer, Seconds, Text
from vmflow.operations.scope import Scope
from vmflow.pipeline.model import Pipeline, Step

MAX_TARGETS = 50
_MOST_NAMES = 10


def _readable(selector: str) -> str:
    LabelSelector.parse(selector)
    return selector.strip()


Selector = Annotated[Text, AfterValidator(_readable)]
AtLeastOne = Annotated[Integer, Field(ge=1)]


class Matching(Scope):
    selector: Selector | None = None
    tags: dict[Text, Text] = Field(default={})
    max_targets: AtLeastOne = MAX_TARGETS
    wait_timeout: Seconds | None = None

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.namespaces and not self.selector:
            yield "selector", "is required with namespaces: an empty one would match everything in them"
        if self.selector and not self.namespaces:
            yield "namespaces", "is required with a selector"
        if (self.account_name or self.rg_name) and not self.tags:
            yield "tags", "is required with an account or a resource group: no tags would match every VM in it"
        if self.tags and not self.account_name:
            yield "account_name", "is required with tags"
        if not (self.namespaces or self.selector or self.tags or self.account_name or self.rg_name):
            yield "selector", "give a selector and namespaces for KubeVirt, or tags and account_name for DECORT"

    @property
    def matched(self) -> str:
        """The same for all runs on the same VMs, so that they share a lock."""
        return " and ".join(self._matched.values())

    @property
    def _matched(self) -> dict[str, str]:
        tags = ",".join(f"{key}={value}" for key, value in sorted(self.tags.items()))
        return {
            name: f"{tags if name == 'decort' else self.selector} in {where}" for name, where in self.places.items()
        }

    def pipeline(self, name: str, title: str, steps: Mapping[str, Step]) -> Pipeline:
        """With a warning for each platform on which nothing matches: a mistyped label must not look like success."""
        connections, found = self.connections, {step.connection for step in steps.values()}
        warnings = [f"nothing matches {self._matched[platform]}" for platform in connections if platform not in found]
        return Pipeline(name, steps, connections, warnings=warnings, title=title, matches_nothing=not steps)


def require_few(matches: Iterable[str], most: int) -> None:
    if len(names := sorted(matches)) > most:
        sample = ", ".join(names[:_MOST_NAMES]) + (", ..." if len(names) > _MOST_NAMES else "")
        message = f"{len(names)} match ({sample}), and the limit is {most}; narrow the match or raise it"
        raise InvalidInput(Problem(message, ("max_targets",)))
