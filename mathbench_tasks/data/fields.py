"""One part of a problem, such as its statement, as a YAML's `doc_to_text` gives it: a column, template or function."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import Environment, StrictUndefined, Template, TemplateSyntaxError, meta

from mathbench_tasks.data.rows import Column, Row
from mathbench_tasks.errors import OptionError


def _regex_replace(string: str, pattern: str, repl: str, count: int = 0) -> str:
    return re.sub(pattern, repl, string, count=count)


# As lm-eval's, except that an empty cell prints as nothing and not as "None", which would pass for an answer.
_JINJA = Environment(
    undefined=StrictUndefined, keep_trailing_newline=True, finalize=lambda value: "" if value is None else value
)
_JINJA.filters["regex_replace"] = _regex_replace


@dataclass(frozen=True)
class Field:
    key: str
    """In the YAML."""
    usual: tuple[str, ...]
    """The names that its column goes by. The first stands for all of them, in a template too."""
    required: bool = False
    given: str | Callable[[Mapping[str, Any]], Any] | None = None

    @property
    def is_template(self) -> bool:
        return isinstance(self.given, str) and ("{{" in self.given or "{%" in self.given)

    @property
    def is_computed(self) -> bool:
        return self.is_template or callable(self.given)

    @property
    def names(self) -> tuple[str, ...]:
        """Those that its own column may have."""
        if self.is_computed:
            return ()
        return self.usual if self.given in (None, self.usual[0]) else (str(self.given),)

    @property
    def needs(self) -> list[Column]:
        """The column that must be there, where that is known beforehand."""
        return [self.names] if self.names and (self.required or self.names != self.usual) else []

    @cached_property
    def variables(self) -> set[str]:
        """The columns that its template reads."""
        return meta.find_undeclared_variables(_JINJA.parse(str(self.given))) if self.is_template else set()

    @cached_property
    def _template(self) -> Template:
        return _JINJA.from_string(str(self.given))

    def check(self, task: str) -> None:
        if not isinstance(self.given, str | None) and not callable(self.given):
            raise OptionError(f"{task}: {self.key} must be a column, a template in quotes or a !function.")
        try:
            if self.is_template and not (self._template and self.variables):
                raise OptionError(f"{task}: the template of {self.key} reads no column.")
        except TemplateSyntaxError as error:
            raise OptionError(f"{task}: the template of {self.key} is broken: {error}.") from None

    def value(self, row: Row) -> Any:
        """The cell, or what the template or the function makes of the row."""
        if not self.is_computed:
            return row.get(name) if (name := row.first(self.names)) else None
        usual = row.first(self.usual)
        doc = {**({self.usual[0]: row.get(usual)} if usual else {}), **row.cells}
        try:
            return self.given(dict(row.cells)) if callable(self.given) else self._render(doc)
        except Exception as error:  # the user's own code
            cause = f"{self.key} failed ({type(error).__name__}: {error}). Columns found: {', '.join(row.cells)}"
            raise row.error(cause) from error

    def _render(self, doc: Mapping[str, Any]) -> str | list[str]:
        text = self._template.render(**doc)
        if all(doc.get(name) is None or not str(doc[name]).strip() for name in self.variables):
            return ""  # the template's own words are not a problem or an answer
        # A list of texts prints as Python writes it. `[0, 1]` stays the interval that it is.
        return ast.literal_eval(text) if re.fullmatch(r"\['[^']*'(?:, '[^']*')*\]", text) else text
