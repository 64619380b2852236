"""`vmflow doctor`: whether everything that a run needs is in place, and what to do where it is not."""

from collections import Counter
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from vmflow.cli.exit_codes import DONE, FAILED
from vmflow.cli.options import AS_WRITTEN, Json, Reading

if TYPE_CHECKING:
    from vmflow.operations.doctor.findings import Finding

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def doctor(
    file: Path | None = None,
    /,
    *,
    timeout: Annotated[float, Parameter(validator=validators.Number(gt=0))] = 30,
    json: Json = False,
    reading: Reading = AS_WRITTEN,
) -> int:
    """Check logins, permissions, KubeVirt, CDI, storage, DECORT and Prefect. It writes nothing.

    Parameters
    ----------
    file
        Check the connections of this pipeline, and what its steps need. Without it, those of the environment.
    timeout
        Seconds that each check may take.
    """
    import asyncio

    from vmflow.cli.with_prefect import prepare_prefect

    prepare_prefect()
    # Before any check's clock starts: importing Prefect takes seconds.
    from vmflow.cli.doctor_checks import examine_all

    # The report comes before the loop closes, which waits for any credential plugin that is still running.
    with asyncio.Runner() as loop:
        findings = loop.run(examine_all(file, reading, timeout))
        ok = all(finding.status != "failed" for finding in findings)
        if json:
            checks = [finding.model_dump() for finding in findings]
            print(dumps({"version": 1, "ok": ok, "checks": checks}), flush=True)
        else:
            _show(findings)
    return DONE if ok else FAILED


def _show(findings: "list[Finding]") -> None:
    from rich.text import Text

    from vmflow.cli.rendering import output
    from vmflow.core.escapes import one_line

    text = Text()
    for finding in findings:
        text.append(f"{finding.status:8}", _STYLES[finding.status]).append(one_line(finding.check), "bold")
        text.append(f"  {one_line(finding.detail)}\n")
        if finding.remedy:
            text.append(f"{'':8}to do: {one_line(finding.remedy)}\n", "cyan")
    counts: Counter[str] = Counter(finding.status for finding in findings)
    output.print(text.append(", ".join(f"{counts[status]} {status}" for status in _STYLES if counts[status]), "bold"))
