"""A position in a list of tokens, for the recursive parsers."""

from collections.abc import Iterator
from contextlib import contextmanager

from mathbench_tasks.answers.reading.tokens import Token, Tokens, closer_of
from mathbench_tasks.answers.tree import UnreadableError

MAX_DEPTH = 140
_END = Token("sign", "")


class Cursor:
    """Reads tokens from left to right, and refuses nesting that only a looping model writes."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = list(tokens)
        self.position = 0
        self.inside_bars = False
        self._depth = 0

    def peek(self, ahead: int = 0) -> Token:
        """The next token, or an empty one at the end."""
        index = self.position + ahead
        return self.tokens[index] if index < len(self.tokens) else _END

    def at(self, *texts: str) -> bool:
        """Whether the next token is one of these."""
        return self.position < len(self.tokens) and self.tokens[self.position].text in texts

    def take(self) -> Token:
        """Consume the next token."""
        if self.position >= len(self.tokens):
            raise UnreadableError("the formula stops short")
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, *texts: str) -> str | None:
        """Consume the next token if it is one of these."""
        if self.position < len(self.tokens) and (text := self.tokens[self.position].text) in texts:
            self.position += 1
            return text
        return None

    def expect(self, *texts: str) -> str:
        """Consume the next token, which must be one of these."""
        if not self.at(*texts):
            raise UnreadableError(f"expected {' or '.join(texts)}")
        return self.take().text

    def take_group(self) -> Tokens:
        """Consume a braced group or a single token, unparsed. `\\text{max}` counts as one."""
        start = self.position
        if self.at("{"):
            end = closer_of(self.tokens, start)
            if end is None:
                raise UnreadableError("a brace is never closed")
            self.position = end + 1
            return self.tokens[start + 1 : end]
        if self.take().upright:
            while self.peek().upright and self.peek().kind == "letter" and not self.peek().gap:
                self.take()
        return self.tokens[start : self.position]

    def split_digit(self) -> None:
        """Leave only one digit in the next token, as TeX does for `\\frac12`."""
        token = self.peek()
        if token.kind == "number" and len(token.text) > 1 and token.text.isdigit():
            digits = [token._replace(text=token.text[0]), token._replace(text=token.text[1:])]
            self.tokens[self.position : self.position + 1] = digits

    def finish(self) -> None:
        """Insist that nothing is left."""
        if self.position < len(self.tokens):
            raise UnreadableError(f"unexpected {self.peek().text}")

    @contextmanager
    def nested(self, *, bars: bool | None = None) -> Iterator[None]:
        """Go one level deeper. Between bars, the next `|` closes them."""
        if self._depth >= MAX_DEPTH:
            raise UnreadableError("the formula is nested too deeply")
        outer = self.inside_bars
        self._depth += 1
        self.inside_bars = outer if bars is None else bars
        try:
            yield
        finally:
            self._depth -= 1
            self.inside_bars = outer
