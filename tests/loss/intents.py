"""What each step of a round asks for and consents to, read from the file without the product's help."""

from dataclasses import dataclass

from loss.sequence import options_of


@dataclass(frozen=True)
class Intent:
    step: str
    name: str
    describes: bool
    """It could create its object."""
    removes: bool
    gives_up_its_data: bool
    """`state: absent` is consent for that one object. In a destroy, nobody wrote it."""
    stops: bool
    replicas: int | None
    may_lose: bool
    may_restart: bool
    sources: dict
    """For each disk that it describes, the claim or the Secret that it is made from, if any."""
    needs: tuple[str, ...]
    restores: bool = False
    lists: frozenset = frozenset()
    """The entries, disks and networks that it gives its VM."""
    detaches_unlisted: bool = False


def intents_of(round):
    """A destroy removes what the file could create, and does nothing else."""
    intents = [_intent(key, step, round) for key, step in round.steps.items()]
    return [] if round.is_expiry else [each for each in intents if each.describes or not round.destroy]


def intents_from_marks(round, view, ledger):
    """Prune and expiry remove what the pipeline made or adopted, as a destroy would. Only a flag is consent there."""
    if round.is_expiry:
        owners, named = ledger.expiring, set()
    else:
        owners = {round.pipeline} if "prune" in round.flags else set()
        named = {_name_in(options_of(step)) for step in round.steps.values()}
    things = (each for each in view.values() if owners & ledger.owners[each.key] and each.key not in ledger.tracked)
    may_lose = "allow_data_loss" in round.flags
    return [
        Intent("", name, False, True, False, False, None, may_lose, False, {}, ())
        for name in sorted({each.name for each in things} - named)
    ]


def _intent(key, step, round):
    options = options_of(step) | dict.fromkeys(round.flags, True)
    state, applies = options.get("state"), not round.destroy
    templates = options.get("data_volume_templates", [])
    sources = {each["metadata"]["name"]: _made_from(each["spec"]["source"]) for each in templates}
    if "size" in options:
        sources[options["name"]] = _made_from(options.get("cdi_source", {}))
    return Intent(
        step=key,
        name=_name_in(options),
        # On DECORT, `state: restarted` creates no VM.
        describes=bool(options.keys() & {"size", "memory", "definition"})
        or ("image_name" in options and state != "restarted"),
        removes=round.destroy or state == "absent",
        gives_up_its_data=state == "absent" and options.get("permanently", "account_name" not in options),
        stops=applies and (state in ("stopped", "poweredoff") or options.get("run_strategy") == "Halted"),
        replicas=options.get("replicas") if applies else None,
        may_lose=options.get("allow_data_loss", False),
        may_restart=applies and (options.get("allow_restart", False) or state == "restarted"),
        sources=sources,
        needs=tuple(step.get("needs", ())),
        restores="snapshot" in options,
        lists=frozenset(_listed_in(options)),
        detaches_unlisted=options.get("keep_unlisted") is False,
    )


def _listed_in(options):
    yield from (each["name"] for each in (*options.get("disks", ()), *options.get("interfaces", ())))
    yield from (f"{each['type']} {each['id']}" for each in options.get("networks", ()))
    yield from (each.split(".")[1] for each in options.get("data_disks", ()))


def _name_in(options):
    """A snapshot and a restore are about their VM."""
    return options.get("vm") or options["name"]


def _made_from(source):
    return source.get("pvc", {}).get("name") or source.get("http", {}).get("secretRef")
