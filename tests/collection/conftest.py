import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def ansible(tmp_path):
    """Runs one of Ansible's commands, in a copy of the playbooks. `ansible.recap` has the counts of its last play."""
    directory = shutil.copytree(Path(__file__).with_name("playbooks"), tmp_path / "playbooks")
    settings = {
        "ANSIBLE_HOME": str(tmp_path / "home"),
        "ANSIBLE_REMOTE_TMP": str(tmp_path / "home"),
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    }

    def run(command, *arguments, status=0, env=None, **variables):
        extra = ["--extra-vars", json.dumps(variables)] if variables else []
        done = subprocess.run(
            [Path(sys.executable).with_name(f"ansible-{command}"), *map(str, arguments), *extra],
            cwd=directory,
            env=os.environ | settings | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        run.recap = {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", done.stdout.partition("PLAY RECAP")[2])}
        run.said = done.stderr
        return done.stdout

    run.directory = directory
    return run
