"""The package as users install it, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.checkout import ROOT

UV = Path(sys.executable).with_name("uv")


@pytest.mark.server
@pytest.mark.timeout(600)
@pytest.mark.slow
def test_the_demo_runs_from_a_wheel(tmp_path):
    source, environment = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__"))
    # The wheel is built from the source distribution, so this finds a file that either of them lacks.
    subprocess.run([UV, "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    shutil.rmtree(source)
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, environment], check=True)
    pins = ["--constraint", ROOT / "requirements-dev.txt"]
    subprocess.run([UV, "pip", "install", "--quiet", "--python", environment, *pins, f"{wheel}[sandbox]"], check=True)

    with_bytecode = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [environment / "bin" / "vmflow", "demo", "--json"]
    demo = subprocess.run(command, cwd=tmp_path, env=with_bytecode, capture_output=True, text=True)

    assert demo.returncode == 0, demo.stderr
    steps = json.loads(demo.stdout)["steps"]
    assert steps["image"]["outputs"]["phase"] == "Succeeded"
    assert [steps[key]["outputs"]["ready_replicas"] for key in ("web", "scale-down")] == [3, 1]
    assert steps["db"]["outputs"]["tech_status"] == "STARTED"

    (packages,) = environment.glob("lib/*/site-packages")
    shipped, written = (
        {file.relative_to(top) for file in top.glob("ansible_collections/**/*.*") if file.suffix != ".pyc"}
        for top in (packages, ROOT / "src")
    )
    assert (shipped, (packages / "ansible").exists()) == (written, False)
