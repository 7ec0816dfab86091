"""A toy protocol for the tests: a prompt ends with the value that the judge should reply with."""

import threading
from collections import defaultdict

from mathbench_judges import Case, JudgeConfig, Panel, Prompt, judge
from tests.servers import GeminiServer, OpenAIServer

KEY = "sk-s3cret-0123456789"


def parse(text):
    try:
        return float(text)
    except ValueError:
        return None


def cases_of(texts, *judges, **panel):
    panel = Panel(judges, **panel)
    return [Case(panel, lambda text=text: Prompt(text), parse, name=text[:20]) for text in texts]


def proofs(count):
    """Prompts whose right values are 0, 1, 0, 1, ..."""
    return [f"proof {number}: {number % 2}" for number in range(count)]


def alternating(count):
    return [number % 2 for number in range(count)]


def values(cases, folder, **options):
    return [ruling.value for ruling in judge(cases, folder, progress=False, **options)]


def echo(text):
    return text.split()[-1]


class Scripted:
    """Answers with `respond(prompt)`, once the outcomes listed in `script[prompt]` are used up."""

    def __init__(self, **options):
        super().__init__(self._reply, key=KEY, **options)
        self.script = defaultdict(list)
        self.respond = echo

    def _reply(self, request):
        text = request if isinstance(request, str) else request["messages"][0]["content"]
        if not isinstance(text, str):
            text = text[-1]["text"]
        with self._lock:
            if self.script[text]:
                return self.script[text].pop(0)
        return self.respond(text)

    def judge(self, **settings):
        quick = {} if settings.get("provider") == "vertex" else {"poll_interval": 0.01}
        return JudgeConfig(**{"base_url": self.url} | quick | self.defaults | settings)


class OpenAI(Scripted, OpenAIServer):
    defaults = {"provider": "openai", "model": "grader", "api_key_env": "JUDGE_KEY"}  # noqa: RUF012
    cut_off, blocked = "length", "content_filter"
    failed, expired, cancelled = "failed", "expired", "cancelled"
    gave_up = ("error", "abort", "aborted", "insufficient_system_resource", "network_error")


class Gemini(Scripted, GeminiServer):
    defaults = {"provider": "gemini", "model": "grader"}  # noqa: RUF012
    cut_off, blocked = "MAX_TOKENS", "SAFETY"
    failed, expired, cancelled = "FAILED", "EXPIRED", "CANCELLED"
    gave_up = ("PUP_LIMITED_DISABLED", "MALFORMED_RESPONSE")


class Gauge:
    """Counts the threads inside a `with` block."""

    def __init__(self):
        self.now = self.peak = 0
        self._lock = threading.Lock()

    def __enter__(self):
        with self._lock:
            self.now += 1
            self.peak = max(self.peak, self.now)
            return self.now

    def __exit__(self, *_):
        with self._lock:
            self.now -= 1
