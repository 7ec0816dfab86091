"""Judges' prompts as version 0.1 worded them, which is how the verdicts that it paid for are found again.

A verdict is stored under its prompt. Since then the final text, the fences, ProverBench's steps and one published
prompt have been mended, and each can change a prompt. The rules here are frozen, faults included.
"""

import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

from mathbench_judges import Case
from mathbench_tasks.items import Problem
from mathbench_tasks.suites.common.advancedmath import AdvancedMathSuite
from mathbench_tasks.suites.common.roles import ANSWER_JUDGE
from mathbench_tasks.suites.common.suite import Suite
from mathbench_tasks.suites.common.templates import Template
from mathbench_tasks.suites.proverbench import ProverBench

_END_OF_REASONING = re.compile(r"</think>|<\|channel\|>final\s*(?:<\|constrain\|>[^<]{0,40})?<\|message\|>")
_END_TOKENS = ("<|return|>", "<|end|>", "<|endoftext|>")
_STEP_OPENING = re.compile(r"<step(?:[_-]?\d+|\s[^<>]{0,40})?>", re.I)
_STEP_CLOSING = re.compile(r"<[/\\]\s?step[\s_-]?\d*>?|\\end\s?\{?step\}?>?", re.I)
_BOXED_VERDICT = re.compile(r"\\boxed(?=\W{0,12}(?:(?:text|math)[a-z]{0,2}\W{0,6}){0,3}(?:in)?correct\b)", re.I)
_SINGLE_BOX = re.compile(r"(?<=\\boxed)\{\w*\}")


class FormerWordings:
    """One suite as version 0.1 had it. `reasoning_end` is the run's `think_end_token`."""

    def __init__(self, suite: Suite, reasoning_end: str | None) -> None:
        self._suite = suite
        self._reasoning_end = reasoning_end

    def attach(self, case: Case, problem: Problem, response: Callable[[], str]) -> Case:
        """The case with its former wordings. `response` gives the whole saved text, and is seldom called."""
        return replace(case, former=partial(self._cases, case, problem, response))

    def _cases(self, case: Case, problem: Problem, response: Callable[[], str]) -> Iterator[Case]:
        text = self._final_text(response())
        for suite in self._suites:
            # These read a verdict against the steps that the judge was shown.
            stepwise = isinstance(suite, AdvancedMathSuite)
            if parse := next(suite.read([(problem, text)])).parse if stepwise else case.parse:
                yield replace(case, prompt=partial(suite.judge_prompt, problem, text), parse=parse)

    def _final_text(self, response: str) -> str:
        closed = response.replace(self._reasoning_end, "</think>") if self._reasoning_end else response
        text = _END_OF_REASONING.split(closed)[-1].strip()
        while text.endswith(_END_TOKENS):
            text = text[: text.rindex("<|")].rstrip()
        return text

    @cached_property
    def _suites(self) -> list[Suite]:
        role = self._suite.judge_role
        if role is None:
            return []
        template = self._suite.template(role)
        texts = [template.text]
        if role is ANSWER_JUDGE and template.origin == "published":
            texts.append(_SINGLE_BOX.sub(r"{\g<0>}", template.text))  # all that the file at the former pin differs in
        suites = []
        for text in texts:
            suites.append(suite := copy.copy(self._suite))
            suite._templates = {role: _FormerTemplate(role, text, template.origin)}
            if isinstance(suite, ProverBench):
                suite.split = _split_steps
        return suites


class _FormerTemplate(Template):
    def fence(self, text: str) -> str:
        tags, headings = self._former_markup
        return headings.sub(r"> \g<0>", _BOXED_VERDICT.sub("(boxed) ", tags.sub("&lt;", text)))

    @cached_property
    def _former_markup(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        names = "|".join(map(re.escape, self.tag_names))
        headings = "|".join(map(re.escape, self.headings)) or "(?!)"
        tags = re.compile(rf"<(?=\s?/?\s?(?:{names})(?![a-z])[^<>]{{0,40}}>|[|｜][\w▁]+[|｜]>)", re.I)
        return tags, re.compile(rf"^(?:{headings})", re.M | re.I)


def _split_steps(proof: str) -> list[str]:
    steps = (_STEP_CLOSING.sub("", part).strip() for part in _STEP_OPENING.split(proof)[1:])
    return [step for step in steps if step]
