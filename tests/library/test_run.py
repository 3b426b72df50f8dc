"""The script that makes the environment."""

import os
import shutil
import subprocess
import sys

from helpers import ROOT

#: Python, but that making an environment is slow and is logged, and its pip does nothing.
PYTHON = f"""#!/bin/sh
[ "$2" = venv ] || exec "{sys.executable}" "$@"
echo made >> log
sleep 0.5
mkdir -p "$4/bin" && ln -sf "{shutil.which("true")}" "$4/bin/python"
"""


def test_two_first_calls_at_once_make_one_environment(tmp_path):
    for name in ("run", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)
    command, env = ["./run", "test", "-f", ".venv/stamp"], os.environ | {"PYTHON": str(python)}
    calls = [subprocess.Popen(command, cwd=tmp_path, env=env) for _ in range(2)]
    assert [call.wait() for call in calls] == [0, 0]
    assert (tmp_path / "log").read_text() == "made\n"
