import pytest

from app.errors import BadInput
from app.source.patch import apply_diff

SOURCE = "def one():\n    send()\n    return 1\n\ndef two():\n    send()\n    return 1\n"
HEAD = "--- a/app.py\n+++ b/app.py\n"
EDIT = "@@\n def two():\n-    send()\n+    send_once()\n"
EDITED = SOURCE.replace("two():\n    send()", "two():\n    send_once()")


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/app.py").write_text(SOURCE)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "tree/out").symlink_to(tmp_path / "elsewhere")
    return tmp_path / "tree"


def new_file(name):
    return f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x\n"


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        (" \n", "is empty"),
        ("I fixed it.", "not a unified diff"),
        (EDIT, "does not name its file"),
        (HEAD, "no hunk"),
        (HEAD + "@@\n-    send()\n+    x()\n", r"fits in 2 places \(lines 2, 6\)"),
        (HEAD + "@@ -40 +40 @@\n-    send()\n+    x()\n", "fits in 2 places"),
        (HEAD + "@@\n-    post()\n+    x()\n", r"hunk 1 of app.py expects the line 'post\(\)'"),
        (HEAD + "@@\n def two():\n-  send()\n+  x()\n", "another indentation"),
        (HEAD + "@@\n+x\n", "no context"),
        (HEAD + "@@\n def two():\n", "changes nothing"),
        (HEAD.replace("app", "gone") + EDIT, "gone.py, which is not in the folder"),
        (HEAD + EDIT + new_file("b/../elsewhere/x"), "outside the app's folder"),
        (new_file("/elsewhere/x"), "outside the app's folder"),
        (new_file("b/out/x"), "through a link"),
        (new_file("b/.git/hooks/x"), "git's own"),
        (new_file("b/app.py"), "exists with other content"),
        (new_file("b/app.py/x"), "in the way"),
        (HEAD.replace("/app", "/shop/app") + EDIT + new_file("b/docs/x"), "outside the app's folder: docs/x"),
        ("diff --git a/l b/l\nnew file mode 120000\n" + new_file("b/l"), "link or a submodule"),
        ("diff --git a/p b/p\nBinary files a/p and b/p differ\n", "binary file"),
        pytest.param("+" * (9 * 2**20), "8 MiB limit", id="huge"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(tree, diff, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        apply_diff(tree, diff)
    assert refusal.value.next_step
    assert (tree / "app.py").read_text() == SOURCE
    assert not list((tree.parent / "elsewhere").iterdir())


@pytest.mark.parametrize(
    "diff",
    [
        HEAD + "@@ -6 +6 @@\n-    send()\n+    send_once()\n",
        HEAD + "@@ def two():\n-    send()\n+    send_once()\n",
        HEAD + "@@ -4,3 +4,3 @@\n\ndef two():\n-    send()\n+    send_once()\n",
        "--- app.py.orig\t2026-01-01 10:00:00\n+++ app.py\t2026-01-01 10:01:00\n" + EDIT,
        "diff -ru old/app.py new/app.py\n--- old/app.py\n+++ new/app.py\n" + EDIT,
        "--- .\\app.py\n+++ .\\app.py\n" + EDIT,
        f"*** Begin Patch\n*** Update File: app.py\n{EDIT}*** End Patch\n",
        f"Subject: [PATCH] Fix\n\n---\n app.py | 2 +-\n\n{HEAD}{EDIT}-- \n2.39.5\n",
    ],
)
def test_other_ways_to_write_one_change(tree, diff):
    assert apply_diff(tree, diff) == ["app.py"]
    assert (tree / "app.py").read_text() == EDITED


def test_several_fences_are_one_diff(tree):
    diff = f"First:\n```diff\n{HEAD}{EDIT}```\n- then\n\n~~~patch\n{new_file('b/lib/new.py')}~~~\nDone."
    assert apply_diff(tree, diff) == ["app.py", "lib/new.py"]
    assert (tree / "lib/new.py").read_text() == "x\n"


def test_a_diff_made_in_a_subfolder_finds_it_unless_there_are_two(tree):
    assert apply_diff(tree.parent, HEAD + EDIT) == ["tree/app.py"]
    (tree.parent / "elsewhere/app.py").write_text(SOURCE)
    with pytest.raises(BadInput, match="could be the one in elsewhere or in tree"):
        apply_diff(tree.parent, HEAD + EDIT)


def test_lines_appended_once_are_not_appended_again(tree):
    diff = HEAD + "@@ -5,3 +5,4 @@\n def two():\n     send()\n     return 1\n+# note\n"
    apply_diff(tree, diff)
    with pytest.raises(BadInput, match="already applied") as refusal:
        apply_diff(tree, diff)
    assert "git stash" in refusal.value.next_step


@pytest.mark.parametrize("seen", [b"caf\xe9", "caf\ufffd".encode()])
def test_bytes_that_are_not_utf8_match_as_read_and_stay_as_they_are(tmp_path, seen):
    (tmp_path / "f").write_bytes(b"caf\xe9\nold\n")
    apply_diff(tmp_path, b"--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n " + seen + b"\n-old\n+new\n")

    assert (tmp_path / "f").read_bytes() == b"caf\xe9\nnew\n"
