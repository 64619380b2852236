"""From a document to a `Pipeline`: every item's options checked, every reference traced, the steps put in order."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from vmflow import kinds
from vmflow.core.durations import seconds_in
from vmflow.core.resource import AnyResource
from vmflow.core.spec import Options, unknown_name
from vmflow.pipeline.binding import PLACEHOLDER, Draft
from vmflow.pipeline.connections import Connections
from vmflow.pipeline.drafting import Drafter, Item
from vmflow.pipeline.graph import Graph, Node
from vmflow.pipeline.guests import Hosts
from vmflow.pipeline.inputs import read_inputs
from vmflow.pipeline.model import IdleScope, Pipeline, Step
from vmflow.pipeline.outline import SECTIONS, Group, known_keys, known_text, read_groups
from vmflow.pipeline.outputs import values_of
from vmflow.pipeline.reader import is_manifest
from vmflow.pipeline.references import BROKEN, Reference, StepName, Template, Unusable
from vmflow.pipeline.tree import Problems, Where, locate
from vmflow.pipeline.trust import FULL, Trust
from vmflow.pipeline.variables import Variables

_MANIFEST = (
    "this is a Kubernetes manifest, and not a pipeline; to apply it, name it in a pipeline's step: "
    "steps: {{manifests: {{k8s: {{src: {path}}}}}}}"
)


class _LeftOut(Unusable):
    def __init__(self, key: str) -> None:
        super().__init__(f"{key} is off, so it has no outputs; give this step the same when")


class _Checked(NamedTuple):
    name: str | None
    expires_after: int | None
    graph: Graph
    warnings: list[str]


class Assembly:
    def __init__(self, problems: Problems, given: Mapping[str, Any], trust: Trust = FULL, root: Path = Path()) -> None:
        """Reads `problems.document`, with the variables that are given for this run. Its path begins at `root`."""
        self.problems = problems
        file = None if trust.inline else Path(problems.source)
        if is_manifest(problems.document):
            problems.add((), _MANIFEST.format(path=file.name if file else "FILE"))
            raise problems.refusal()
        if not isinstance(problems.document, dict):
            problems.add((), "expected a pipeline: a mapping with steps in it")
            raise problems.refusal()
        # Editors read $schema, and x- keys are a home for anchors.
        own = {key: value for key, value in problems.document.items() if not key.startswith(("x-", "$schema"))}
        self._sections = known_keys(own, SECTIONS, (), problems)
        inputs = read_inputs(self._section("inputs"), problems)
        self._variables = Variables(self._section("vars"), given, problems, inputs)
        self._connections = Connections(self._section("connections"), self._variables, problems, trust)
        self._defaults = {
            key: self._variables.scan(value, ("defaults", key)) for key, value in self._section("defaults").items()
        }
        outputs = self._variables.resolve(self._section("outputs"), ("outputs",))
        self._outputs = Draft(Options, outputs, problems.located)
        self._groups = read_groups(self._section("steps"), self._variables, problems)
        self._keys = {name: tuple(map(group.key, group.items or ())) for name, group in self._groups.items()}
        self.nodes: dict[str, Node] = {}
        self._drafter = Drafter(self._defaults, self._variables, problems, trust, root / file.parent if file else root)
        self._items: dict[str, Item] = {}
        self._labels: dict[str, str | None] = {}
        self._idle_scopes: set[IdleScope] = set()
        self._stand_ins: dict[tuple[object, ...], str] = {}
        self._faults: dict[tuple[str, Where], dict[str, list[str]]] = defaultdict(dict)
        """The messages of each item, by step and field: one mistake in a fan-out is reported once."""

    def check(self) -> _Checked:
        """Raises `InvalidInput` with every problem found."""
        name = self._variables.resolve(self._sections.get("name"), ("name",))
        name = None if name is None else known_text(name, ("name",), self.problems)
        expires_after = self._expires_after()
        if not self._sections.get("steps"):
            self.problems.add(("steps",), "a pipeline needs at least one step")
        for group in self._groups.values():
            self._add_group(group)
        for key in self._items:
            self._trace_outputs(key)
        self._settle_guests()
        self._trace_own_outputs()
        graph = Graph(self.nodes, self.problems)
        for key in graph.order:
            if key in self._items:
                self._preview(key)
        graph.infer()
        self._report_faults()
        warnings = self._variables.check_unused()
        self._check_unused()
        self.problems.raise_any()
        return _Checked(name, expires_after, graph, warnings)

    def pipeline(self, default_name: str) -> Pipeline:
        name, expires_after, graph, warnings = self.check()
        needs = graph.needs()
        used_as = graph.used_as(needs)
        steps = {}
        for key in needs:
            item, node = self._items[key], self.nodes[key]
            steps[key] = Step(
                key=key,
                group=item.group.id,
                kind=item.kind,
                connection=node.connection,
                bind=item.bind,
                needs=needs[key],
                ref=node.ref if node.ref_is_known else None,
                used_as=used_as[key],
                max_parallel=item.group.max_parallel,
                retries=item.group.retries,
                location=locate(self.problems.document, node.where),
                options=item.draft.options,
                provides=node.provides,
                secret_names=item.draft.secret_names,
            )
        described = Counter((step.connection, step.ref) for step in steps.values() if step.kind.keeps_record)
        return Pipeline(
            name or default_name,
            steps,
            self._connections.used,
            owner=name or None,
            expires_after=expires_after,
            shared=frozenset(ref for (_, ref), count in described.items() if ref and count > 1),
            idle_scopes=frozenset(self._idle_scopes),
            warnings=warnings,
            outputs=partial(values_of, self._outputs) if self._outputs.options else None,
        )

    def _expires_after(self) -> int | None:
        where = ("expires_after",)
        value = self._variables.resolve(self._sections.get("expires_after"), where)
        if value is None or value is BROKEN or value == "never":
            return None
        if self._sections.get("name") is None:
            self.problems.add(where, "expiry goes by the marks of a pipeline's name; give the file a name")
        try:
            return seconds_in(str(value))
        except ValueError as error:
            self.problems.add(where, f"{error}; or never")
            return None

    def _section(self, name: str) -> dict[str, Any]:
        section = self._sections.get(name)
        if section is not None and not isinstance(section, dict):
            self.problems.add((name,), "expected a mapping, with a name before each entry")
        return section if isinstance(section, dict) else {}

    def _add_group(self, group: Group) -> None:
        for label, item in (group.items or {}).items():
            node = self.nodes[group.key(label)] = Node(group.where, self._needs(group, label, item))
            if group.kind is not None:
                self._add_item(group, group.kind, label, item, node)
        for item in group.off.values() if group.off or group.items != {} else [BROKEN]:
            if group.kind is not None:
                self._add_idle(group, group.kind, item)
        if group.fans_out or not group.items:
            # With no items, those that need it still come after what it needs.
            needs = set(self._keys[group.id]) or self._needs(group, None, BROKEN)
            self.nodes[group.id] = Node(group.where, needs, is_fan_out=True)

    def _fault(self, group: Group, label: str | None, where: Where, message: str) -> None:
        self._faults[group.id, where].setdefault(group.key(label), []).append(message)

    def _needs(self, group: Group, label: str | None, item: Any) -> set[str]:
        where = (*group.where, "needs")
        complain = partial(self._fault, group, label)
        entries = self._variables.fill(group.needs, where, item, complain)
        needs = set()
        for index, entry in enumerate(entries if isinstance(entries, list) else [] if entries is None else [entries]):
            name = StepName.parse(str(entry)) if isinstance(entry, str | int) else None
            try:
                if name is not None:
                    needs.add(self._node_named(name, group, label))
                elif entry is not BROKEN:
                    raise Unusable("expected the id of a step, such as disk, or of one item, such as 'disk[a]'")
            except _LeftOut:
                continue
            except Unusable as error:
                if str(error):
                    complain((*where, index), str(error))
        return needs

    def _node_named(self, name: StepName, asker: Group, label: str | None) -> str:
        group = self._groups.get(name.group)
        if group is None:
            raise Unusable(_unknown(f"step {name.group}", name.group, self._groups))
        if group.items is None or (name.same_item and not asker.items):
            raise Unusable
        if name.item is None and not name.same_item:
            return group.id
        if not group.fans_out:
            raise Unusable(f"{group.id} has no for_each or count, so it has no items; write {group.id} alone")
        if name.same_item and label is None:
            raise Unusable(f"{group.id}[item] works only in a step with for_each or count; name the item")
        wanted = label if name.same_item else name.item
        if wanted in group.off:
            raise _LeftOut(group.key(wanted))
        if wanted not in group.items:
            raise Unusable(_unknown(f"item {group.key(wanted)}", wanted, group.items))
        return group.key(wanted)

    def _add_item(self, group: Group, kind: type[AnyResource], label: str | None, item: Any, node: Node) -> None:
        complain = partial(self._fault, group, label)
        where = (*group.where, "connection")
        connection = self._variables.fill(group.connection, where, item, complain)
        implied = "" if kind.place_options else kind.platform
        node.connection = implied if connection is None else known_text(connection, where, self.problems) or ""
        if node.connection and not kind.place_options:
            self._connections.use(node.connection, kind.platform, where)
        key, items = group.key(label), self._drafter.items(group, kind, item, complain)
        if "" in items:
            self._items[key] = items[""]
        elif items:
            # Like a fan-out, the step is done once all its objects are.
            parts = {f"{key}[{name}]": each for name, each in items.items()}
            self.nodes |= {part: Node(node.where, set(node.needs), connection=node.connection) for part in parts}
            self._items |= parts
            node.needs, node.is_fan_out = set(parts), True
        self._labels |= {f"{key}[{name}]" if name else key: label for name in items}

    def _settle_guests(self) -> None:
        in_guests = {key: item for key, item in self._items.items() if item.kind.place_options}
        hosts = Hosts(self._items if in_guests else {}, self.nodes)
        for key, item in in_guests.items():
            node, where = self.nodes[key], item.group.where
            node.queues = True
            try:
                hosts.settle(item, node, self._connections.platform_of(node.connection))
                self._connections.use(node.connection, item.kind.platform, (*where, "connection"))
            except Unusable as error:
                self._fault(item.group, self._labels[key], (*where, item.kind.kind), str(error))

    def _trace_own_outputs(self) -> None:
        for path, reference in self._outputs.references:
            try:
                if reference.root == "secrets":
                    raise Unusable("outputs are shown and stored, so they take no secrets")
                if reference.step is not None:
                    self._trace(reference, self._outputs, Group(""), None)
            except _LeftOut:
                self._outputs.sources[reference] = ""
            except Unusable as error:
                if str(error):
                    self.problems.add(("outputs", *path), str(error))

    def _add_idle(self, group: Group, kind: type[AnyResource], item: Any) -> None:
        """Note where a step that is left out would have its objects. Its mistakes wait until it is on."""
        name = self._variables.fill(group.connection, group.where, item, _ignore)
        connection = self._connections.idle(kind.platform if name is None else name, kind.platform)
        for each in self._drafter.items(group, kind, item, _ignore).values():
            if connection and (spec := each.draft.preview({})[0]):
                known = (scope for scope in each.kind.scopes(spec) if PLACEHOLDER not in str(scope))
                self._idle_scopes.update(IdleScope(connection, scope) for scope in known)

    def _trace_outputs(self, key: str) -> None:
        item, label = self._items[key], self._labels[key]
        for path, reference in item.draft.references:
            try:
                if reference.step is not None:
                    self.nodes[key].needs.add(self._trace(reference, item.draft, item.group, label))
            except Unusable as error:
                if str(error):
                    self._fault(item.group, label, item.draft.place(path, "").path, str(error))

    def _trace(self, reference: Reference, draft: Draft[Any], asker: Group, label: str | None) -> str:
        """Note whose output it is, and return that node."""
        assert reference.step
        source = self._node_named(reference.step, asker, label)
        whole = source in self._groups and self._groups[source].fans_out
        self._check_output(reference, self._groups[reference.step.group], None if whole else source)
        draft.sources[reference] = self._keys[source] if whole else source
        return source

    def _check_output(self, reference: Reference, source: Group, key: str | None) -> None:
        """`key` is that of the one item that is meant."""
        if key and source.items == {}:
            raise _LeftOut(source.id)
        keys, name = [key] if key else self._keys[source.id], reference.path[0]
        if (key and self.nodes[key].is_fan_out) or (not key and keys and self.nodes[keys[0]].is_fan_out):
            raise Unusable(f"{source.id} has several objects; give the one that you mean a step of its own")
        kind = self._items[keys[0]].kind if keys and keys[0] in self._items else source.kind
        if kind is not None and name not in kind.output_names:
            raise Unusable(unknown_name(f"output {name} of {kind.kind}", name, kind.output_names))

    def _preview(self, key: str) -> None:
        item, node = self._items[key], self.nodes[key]
        placeholders = {}
        for _, reference in item.draft.references:
            source = item.draft.sources.get(reference)
            # One value has one stand-in, so two steps that name an object by the same reference are seen to.
            meaning = (key,) if reference.root == "broken" else (reference.root, source, reference.path)
            placeholders[reference] = self._stand_ins.setdefault(meaning, f"{PLACEHOLDER}{len(self._stand_ins):04}")
            # A claim that is named by reference is mounted all the same, and the step that makes it has to know.
            ref = self.nodes[source].ref if isinstance(source, str) else None
            if ref and reference.path == ("name",) and not ref.name.startswith("#"):
                placeholders[reference] = ref.name
            elif ref and reference.path == ("namespace",) and ref.scope:
                placeholders[reference] = ref.scope
        spec, problems = item.draft.preview(placeholders)
        for problem in problems:
            self._faults[item.group.id, problem.path].setdefault(key, []).append(problem.message)
        if spec is not None:
            node.ref, node.uses, node.removes = item.kind.ref(spec), item.kind.uses(spec), spec.removes
            node.provides = item.kind.provides(spec)
            node.ref_is_known = not (item.draft.references and PLACEHOLDER in str(node.ref))

    def _report_faults(self) -> None:
        for (name, where), by_item in self._faults.items():
            key, messages = next(iter(by_item.items()))
            general = len(by_item) >= len(self._keys[name]) and all(other == messages for other in by_item.values())
            general |= not self._groups[name].fans_out and len(by_item) == 1
            more = f" and {len(by_item) - 1:,} more" if len(by_item) > 1 else ""
            for message in messages:
                self.problems.add(where, message if general else f"{message} (in {key}{more})")

    def _check_unused(self) -> None:
        named = [group.connection for group in self._groups.values()]
        chosen = any(isinstance(name, Template) for name in named)
        self._connections.check_unused(None if chosen else set(map(str, named)))
        in_use = {group.kind.spec_type for group in self._groups.values() if group.kind}
        for key in self._defaults:
            if any(model.option_named(key) for model in in_use):
                continue
            models = [kinds.kind_named(name).spec_type for name in kinds.KINDS]
            if not any(model.option_named(key) for model in models):
                options = {name for model in models for name in model.model_fields}
                self.problems.add(("defaults", key), _unknown("option", key, options))


def _ignore(where: Where, message: str) -> None:
    pass


def _unknown(what: str, name: object, valid: Any) -> str:
    """As `unknown_name`, but without searching or listing thousands of names."""
    if len(valid) > 300:
        return f"unknown {what}; check the spelling"
    message = unknown_name(what, name, valid)
    return message if len(message) < 300 else f"unknown {what}; check the spelling"
