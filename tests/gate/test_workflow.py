import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.report.making import make_run, outcomes
from tests.support.running import ROOT, run

WORKFLOW = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def test_the_documented_workflow_passes_actionlint():
    if not (actionlint := shutil.which("actionlint", path=PATH)):
        pytest.skip("needs actionlint on PATH or beside Python")
    done = run(actionlint, "-", input=WORKFLOW)
    assert done.returncode == 0, done.stdout + done.stderr
    assert run(actionlint, "-", input=WORKFLOW.replace("github.token", "github.tokn")).returncode == 1


def test_the_documented_gate_step_fails_a_loss_and_leaves_its_files(tmp_path):
    base = make_run(tmp_path / "base", outcomes(40))
    make_run(tmp_path / "runs/new", outcomes(40, range(12)))
    (step,) = (step for step in yaml.safe_load(WORKFLOW)["jobs"]["gate"]["steps"] if step.get("name") == "Gate")
    done = run("bash", "-e", "-c", step["run"], cwd=tmp_path, env={**os.environ, "PATH": PATH, "BASELINE": str(base)})
    assert done.returncode == 1, done.stderr
    assert "Regression" in (tmp_path / "gate.md").read_text()
    assert "<failure" in (tmp_path / "gate.xml").read_text()
