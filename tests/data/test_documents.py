import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mathbench_tasks.data.documents import SIZE_LIMIT, read_yaml
from mathbench_tasks.errors import OptionError

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
REFUSED = {
    "repeated": ("a: 1\nb: {c: 1}\na: 2\n", 'line 3: the key "a" is there twice, first in line 1'),
    "repeated-inside": ("a:\n  - b: [b, b]\n    'b': 2\n", 'line 3: the key "b" is there twice'),
    "backspace": ('a: 1\nb: "Use \\boxed{}"\n', r"line 2: the single backslash of \\boxed .* use single quotes"),
    "bell": ('b: "\\alpha"\n', r"line 1: the single backslash of \\alpha"),
    "no-such-escape": ('b: "\\sqrt{2}"\n', "line 1: .*unknown escape character 's'. Write each backslash twice"),
    "deep": ("a: " + "[" * 5000 + "]" * 5000, "line 1: nested deeper than the limit of 64 levels"),
    "aliases": (LAUGHS, "more than the limit of 1,000,000 values"),
    "endless": ("a: &a [*a]\n", "more than the limit of 1,000,000 values"),
    "huge": ("#" * (SIZE_LIMIT + 1), "over the size limit of 16 MiB"),
    "code": ("a: !!python/name:os.system\n", "line 1: could not determine a constructor"),
    "latin-1": ("a: café".encode("cp1252"), "the encoding is not UTF-8"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_yaml_that_would_be_misread_is_refused_with_its_line(tmp_path, case):
    content, message = REFUSED[case]
    (tmp_path / "a.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(OptionError, match=f"a.yaml.*{message}"):
        read_yaml(tmp_path / "a.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_merges_and_proper_backslashes_read_as_usual(tmp_path, encoding):
    text = "a: &a {x: '\\boxed', y: \"\\\\frac\\n\\nthen\"}\nb: {<<: *a, x: \\theta}\n"
    (tmp_path / "a.yaml").write_text(text, encoding)
    assert read_yaml(tmp_path / "a.yaml")["b"] == {"x": r"\theta", "y": "\\frac\n\nthen"}


WORDS = st.text("ab: \\'", max_size=3)
VALUES = st.recursive(
    WORDS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=9
)


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(VALUES, st.sampled_from([None, '"']))
def test_whatever_a_program_wrote_reads_back(tmp_path, value, style):
    (tmp_path / "a.yaml").write_text(yaml.safe_dump([value, value], default_style=style))
    assert read_yaml(tmp_path / "a.yaml") == [value, value]
