"""Time and memory of merging, grading and reporting a usual run and one ten times as large.

    python benchmarks/scale.py [--problems 400] [--kilobytes 30]

Three shards' worth of responses are written into a run folder, and each command then runs in a process of its own.
The peer is the least that any tool must do: parse the same JSON lines once.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from mathbench_tasks.harness.config import load_config
from mathbench_tasks.responses.shards import Shard
from mathbench_tasks.runs.folder import RunFolder
from mathbench_tasks.runs.responses import Response

SAMPLES, SHARDS = 8, 3
READ_ONCE = (
    "import json,pathlib\nfor p in pathlib.Path('run/generations').rglob('*.jsonl'):\n for l in p.open(): json.loads(l)"
)
MATHBENCH = ("-m", "mathbench_tasks")
COMMANDS = {
    "parse the JSON (peer)": ("-c", READ_ONCE),
    "merge and grade": (*MATHBENCH, "grade", "--config", "config.yaml", "--shards", str(SHARDS)),
    "report, Markdown": (*MATHBENCH, "report", "run", "--format", "md"),
    "report, HTML": (*MATHBENCH, "report", "run", "--format", "html", "--output", "report.html"),
}


def response(chance: random.Random, number: int, size: int) -> Response:
    """A third of it is working that must be searched; one answer in four needs the symbolic checker."""
    steps = [f"Then $x_{{{chance.randrange(99)}}} = {chance.randrange(10**6)}$ follows. " for _ in range(size // 35)]
    answer = chance.choice([number, number, number + 1, rf"\frac{{\sqrt{{{4 * number**2}}}}}{{2}}"])
    cut = 2 * len(steps) // 3
    return Response(f"<think>{''.join(steps[:cut])}</think>{''.join(steps[cut:])}\n\\boxed{{{answer}}}")


def write_run(folder: Path, problems: int, size: int) -> None:
    rows = ({"Problem ID": n, "Problem": f"Find {n}.", "Short Answer": n, "Category": n % 4} for n in range(problems))
    (folder / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = {"data": str(folder / "data.jsonl"), "run_dir": str(folder / "run")}
    settings = {"model": "dummy", "tasks": ["imo_answerbench"], "metadata": {"mathbench": options}}
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    config = load_config(folder / "config.yaml")
    (job,) = config.jobs()
    run, record = RunFolder(folder / "run"), job.record(config.generation(job.suite), shards=SHARDS)
    run.register(job.task, record, job.problems)
    chance, saved = random.Random(0), run.responses(job.task, record.generation)
    for number in range(1, SHARDS + 1):
        share = Shard(number, SHARDS).of(job.problems)
        saved.add_all((p, sample, response(chance, int(p.id), size)) for p in share for sample in range(SAMPLES))


def measure(arguments: tuple[str, ...], folder: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=400)
    parser.add_argument("--kilobytes", type=int, default=30)
    args = parser.parse_args()
    results = []
    for problems in (args.problems, 10 * args.problems):
        with tempfile.TemporaryDirectory() as folder:
            write_run(Path(folder), problems, 1000 * args.kilobytes)
            results.append({name: measure(command, Path(folder)) for name, command in COMMANDS.items()})
    small, large = results
    peer = next(iter(large.values()))[0]
    count = args.problems * SAMPLES
    print(f"{'':24}{count:>10,}{10 * count:>10,}{'growth':>9}{'× peer':>9}{'peak MB':>9}")
    for name, (seconds, memory) in large.items():
        before = small[name][0]
        print(f"{name:24}{before:9.1f}s{seconds:9.1f}s{seconds / before:8.1f}×{seconds / peer:8.1f}×{memory:9.0f}")


if __name__ == "__main__":
    main()
