"""The command line. Each command imports what it needs when it runs, so that `--help` and `validate` start fast."""

import io
import json
import sys
import traceback
from types import TracebackType

from cyclopts import App, CycloptsError, CycloptsPanel

from vmflow.cli import bake, commands, demo, deploy, doctor, operations, rollout, sandbox, serve
from vmflow.cli import status as looking
from vmflow.cli.exit_codes import BAD_INPUT, FAILED, INTERRUPTED
from vmflow.cli.streams import surviving_closed_pipes
from vmflow.process import tune_for_one_run

__all__ = ["main"]

app = App(
    name="vmflow",
    help="Provision virtual machines and their disks on KubeVirt and DECORT.",
    result_action="return_value",
)
for command in (*commands.COMMANDS, *looking.COMMANDS, *operations.COMMANDS):
    app.command(command)
app.command(bake.bake)
app.command(serve.serve)
app.command(serve.worker)
app.command(serve.setup)
app.command(rollout.rollout)
app.command(deploy.deploy)
app.command(doctor.doctor)
app.command(demo.demo)
app.command(sandbox.app, name="sandbox")


def _show_crash(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """A library's message may quote anything that it was given."""
    from vmflow.core.errors import shown

    print(shown("".join(traceback.format_exception(kind, error, trace))), end="", file=sys.stderr)


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:  # The process is ours.
        tune_for_one_run()
        sys.excepthook = _show_crash
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # YAML and JSON are, whatever the locale.
    with surviving_closed_pipes():
        return _run(arguments)


def _run(arguments: list[str] | None) -> int:
    try:
        return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except CycloptsError as error:
        from vmflow.core.errors import shown

        app.error_console.print(CycloptsPanel(shown(str(error))))
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        from vmflow.core.errors import InvalidInput, VmflowError

        if not isinstance(error, VmflowError):
            raise
        print(error, file=sys.stderr)
        if "--json" in (sys.argv if arguments is None else arguments):
            # There is no result, but a script that reads standard output still gets JSON.
            print(json.dumps({"ok": False, "errors": str(error).splitlines()}))
        return BAD_INPUT if isinstance(error, InvalidInput) else FAILED
