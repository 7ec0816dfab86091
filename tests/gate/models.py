"""Checkpoints behind a loopback server, whose every reply is fixed by the problem and the request's seed."""

import random
import re
import time
from dataclasses import dataclass

from tests.report.making import ANSWERS, RIGHT, WRONG, answer_rows
from tests.servers import Completion
from tests.support.running import chat_model, evaluate, prompt_of, write_jsonl


@dataclass(frozen=True)
class Checkpoint:
    """Sound, it always solves 60% of the problems, half the time 20%, and never the rest."""

    name: str
    lost: float = 0
    """The share of its right replies that turn wrong."""
    cut_off: float = 0
    tokens: int = 100
    seconds_when_wrong: float = 0

    def __call__(self, body):
        number = int(re.search(r"x_\{(\d+)\}", prompt_of(body))[1])
        chance = random.Random(f"{self.name}/{number}/{body['seed']}")
        right = chance.random() < (1, 1, 1, 0.5, 0)[number % 5] * (1 - self.lost)
        time.sleep(0 if right else self.seconds_when_wrong)
        cut = not right and chance.random() < self.cut_off
        usage = 20, round(self.tokens * chance.uniform(0.5, 1.5))
        return Completion(RIGHT if right else WRONG, "length" if cut else "stop", usage)


def options_of(folder, problems=200, samples=4, **more):
    data = write_jsonl(folder.with_name(f"{folder.name}.jsonl"), answer_rows(problems))
    return {"data": data, "samples": samples, "run_dir": folder, "model_name": folder.name, **more}


def run_checkpoint(server, folder, checkpoint, *, slots=8, **options):
    """Returns lm-eval's results. `server.requests` then holds this run's alone."""
    server.reply = checkpoint
    server.requests.clear()
    model = chat_model(server, num_concurrent=slots)
    return evaluate(ANSWERS, options_of(folder, **options), **model, gen_kwargs={"seed": 0})
