"""Whatever `git diff` writes, and however it is mangled on the way, applies to give git's own result."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from app.errors import BadInput
from app.source.patch import apply_diff

seeded = settings(
    derandomize=True, deadline=None, max_examples=120, database=None, suppress_health_check=list(HealthCheck)
)
LINES = ["", "a", "b", "  c", "}", "-- sql", "++ x", "- item", "```", "@@ x @@", "é✓", "\\ y", "diff --git a/x b/x"]
NAMES = ["main.py", "lib/util.js", "with space.txt", "naïve.py"]


@st.composite
def contents(draw):
    end = draw(st.sampled_from(["\n", "\n", "\r\n"]))
    text = end.join(draw(st.lists(st.sampled_from(LINES), max_size=25))) + draw(st.sampled_from([end, end, ""]))
    return text.encode()


trees = st.dictionaries(st.sampled_from(NAMES), contents(), max_size=3)


def write(folder, files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def read(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def git_diff(base, before, after, *options):
    write(base / "old", before)
    write(base / "new", after)

    def git(folder, *arguments):
        command = ["git", f"--git-dir={base}/git", f"--work-tree={base / folder}", *arguments]
        environment = {"PATH": "/usr/bin:/bin:/usr/local/bin", "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(command, cwd=base / folder, env=environment, check=True, capture_output=True).stdout

    git("old", "init", "-q", "--template=")
    git("old", "add", "-A")
    old = git("old", "write-tree").decode().strip()
    git("new", "add", "-A")
    return git("new", "diff", "--cached", "-M", *options, old)


@seeded
@given(trees, trees, st.sampled_from(["-U0", "-U1", "-U3"]))
def test_a_git_diff_gives_the_new_tree(before, after, context):
    assume(before != after)
    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder)
        diff = git_diff(base, before, after, context)
        changed = apply_diff(base / "old", diff)
        assert read(base / "old") == after
        assert changed == sorted(name for name in before | after if before.get(name) != after.get(name))
        with pytest.raises(BadInput, match="applied"):
            apply_diff(base / "old", diff)
        assert read(base / "old") == after


MANGLES = {
    "crlf": lambda diff: diff.replace("\n", "\r\n"),
    "utf-16": lambda diff: diff.replace("\n", "\r\n").encode("utf-16"),
    "bom": lambda diff: diff.encode("utf-8-sig"),
    "fenced": lambda diff: f"Here is the fix:\n\n```diff\n{diff}```\n\n- it dedupes\n+ and more",
    "indented": lambda diff: "1. Apply:\n" + "".join(f"   {line}\n" for line in f"```\n{diff}```".split("\n")),
    "prose after": lambda diff: f"{diff}\nThis change:\n- dedupes events\n",
    "wrong counts": lambda diff: re.sub(r"(?m)^@@ .* @@", "@@ -2,3 +2,1 @@", diff),
    "bare headers": lambda diff: re.sub(r"(?m)^@@ .*", "@@", diff),
    "blank context stripped": lambda diff: diff.replace("\n \n", "\n\n"),
    "trimmed": lambda diff: diff.strip(),
    "no git header": lambda diff: diff[diff.index("--- ") :],
    "repository prefix": lambda diff: re.sub(r"([ab])/main", r"\1/services/shop/main", diff),
}


@seeded
@given(
    st.dictionaries(st.integers(0, 39), st.sampled_from(["drop", "add", "edit"]), min_size=1, max_size=5),
    st.sampled_from(sorted(MANGLES)),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_mangled_diff_gives_the_same_file(edits, mangle, line_end, encoding):
    old = ["" if number % 5 == 2 else f"    línea {number}" for number in range(40)]
    new = []
    for number, line in enumerate(old):
        new += {"drop": [], "add": [line, f"added {number}"], "edit": [f"edited {number}"]}.get(
            edits.get(number), [line]
        )

    def saved(lines, end="\n", codec="utf-8"):
        return "".join(line + end for line in lines).encode(codec)

    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder)
        diff = git_diff(base, {"main.py": saved(old)}, {"main.py": saved(new)}).decode()
        (base / "old/main.py").write_bytes(saved(old, line_end, encoding))
        assert apply_diff(base / "old", MANGLES[mangle](diff)) == ["main.py"]
        assert read(base / "old") == {"main.py": saved(new, line_end, encoding)}
        with pytest.raises(BadInput, match="already applied"):
            apply_diff(base / "old", MANGLES[mangle](diff))


FRAGMENTS = [
    *("--- a/f", "+++ b/f", "--- /dev/null", "+++ /dev/null", "+++ b/f/g", '+++ "b/\\x"', "--- ", "+++ ", "+++ b/"),
    *(
        "diff --git a/f b/f",
        "diff --git ",
        "rename from f",
        "rename to d",
        "new file mode 100644",
        "deleted file mode 1",
    ),
    *("@@", "@@ -1 +1 @@", "@@ -0,0 +1 @@", "@@ -9,2 +1,0 @@", " a", "-a", "+b", "+\ud800", "", "\\ No", "```"),
    *("*** Add File: g", "*** Update File: f", "*** Delete File: f", "*** Move to: g"),
]


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=10))
def test_any_text_applies_or_is_refused_with_nothing_changed(lines):
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder) / "tree"
        files = {"f": b"a\n", "d/e": b"a\n"}
        write(tree, files)
        try:
            assert apply_diff(tree, "\n".join(lines))
        except BadInput:
            assert read(tree) == files
