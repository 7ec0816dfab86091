"""Someone who follows a page of the manual word for word, in a world of stand-ins."""

import json
import re
import shlex
import tomllib
from importlib.metadata import version
from pathlib import Path

from tests.support.running import INCLUDE, ROOT, command, lm_eval_here, run

_EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


def sections(page):
    """By heading, the language and the text of each block of code."""
    parts = re.split(r"^#{2,} (.*)\n", (ROOT / page).read_text(), flags=re.MULTILINE)
    found = zip(["", *parts[1::2]], parts[::2], strict=True)
    return {title: blocks for title, text in found if (blocks := re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL))}


class Reader:
    """`swaps` puts the stand-ins' names and addresses in place of the page's."""

    def __init__(self, swaps):
        self.swaps = swaps | {'"$(mathbench path)"': command("path").strip()}
        self.printed = ""

    def follow(self, blocks):
        for language, text in blocks:
            for written, actual in self.swaps.items():
                text = text.replace(written, str(actual))
            getattr(self, f"_{language}")(text)

    def _yaml(self, text):
        name = re.match(r"# (\S+\.yaml)\n", text)[1]
        Path(name).write_text(text)
        assert "generations" in command("plan", "--config", name)

    def _csv(self, text):
        Path("problems.csv").write_text(text)

    def _python(self, text):
        exec(text, {})

    def _sh(self, text):
        for line in text.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            getattr(self, f"_run_{Path(program).name}")(*arguments)

    def _run_lm_eval(self, *arguments):
        lm_eval_here(*arguments)

    def _run_mathbench(self, *arguments):
        self.printed += command(*arguments)

    def _run_echo(self, text):
        self.printed += text

    def _run_pip(self, action, wanted):
        """Nothing is installed here, but what is asked for must exist. `.ci/run` does install the package."""
        extra = re.fullmatch(r"\.(?:\[(\w+)\])?", wanted)
        assert action == "install"
        assert extra[1] in (None, *_EXTRAS) if extra else version(wanted)

    def _run_make(self, target):
        """The target's own commands, without installing. Those of `make test` are what is running now."""
        done = run("make", "--dry-run", "--silent", "--assume-old=.venv/.installed", target, cwd=ROOT)
        assert done.returncode == 0, done.stderr
        if target == "demo":
            self.follow([("sh", re.sub(r'"\$\(".*?mathbench" path\)"', json.dumps(str(INCLUDE)), done.stdout))])
