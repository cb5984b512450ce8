"""Which lines a diff changes, and which of those that never ran keep it from green."""

from types import SimpleNamespace

import pytest

from app.proof.judge.coverage import examine_lines
from app.source.edits import edits_between
from app.source.files import Source
from tests.workers.support import write_tree

PYTHON = "def handle(order):\n    if order.rare:\n        {}\n    return 200\n"
SCRIPT = "function handle(order) {{\n  if (order.rare) {{\n    {}\n  }}\n}}\n"


def edits(tmp_path, old, new):
    return edits_between(*(Source(write_tree(tmp_path / name, files)) for name, files in (("a", old), ("b", new))))


@pytest.mark.parametrize(
    ("name", "statement", "state"),
    [
        ("a.py", "raise ValueError('no')", "harmless"),
        ("a.py", "log.warning('odd %s', order)", "harmless"),
        ("a.py", "return {'error': 'no'}, 400", "harmless"),
        ("a.py", "order.price = 0", "unexamined"),
        ("a.py", "refund(order)", "unexamined"),
        ("a.py", "return order.total * 0.1", "unexamined"),
        ("a.js", "return res.status(409).json({ error: 'no' });", "harmless"),
        ("a.js", "console.error(order);", "harmless"),
        ("a.js", "await db.remove(order.id);", "unexamined"),
        ("a.js", "return true;", "unexamined"),
    ],
)
def test_a_line_that_never_ran(tmp_path, name, statement, state):
    shape = PYTHON if name.endswith(".py") else SCRIPT
    changed = edits(tmp_path, {name: shape.format("pass" if shape is PYTHON else "")}, {name: shape.format(statement)})
    tree = SimpleNamespace(ran={name: {1, 2}}, countable={name: frozenset({1, 2, 3})}, loaded={name})

    assert [(line.number, line.state) for line in examine_lines(changed, None, tree)] == [(3, state)]


def test_a_line_that_is_removed_unseen_is_unexamined_too(tmp_path):
    changed = edits(tmp_path, {"a.py": PYTHON.format("raise Forbidden()")}, {"a.py": PYTHON.format("pass")})
    tree = SimpleNamespace(ran={"a.py": {1, 2}}, countable={"a.py": frozenset({1, 2, 3})}, loaded={"a.py"})

    assert ("before", "unexamined") in [(line.side, line.state) for line in examine_lines(changed, tree, tree)]


@pytest.mark.parametrize(
    ("change", "reaches"),
    [
        ({"a.js": "// Now with a comment.\r\n  const price = 5;\r\n"}, False),
        ({"README.md": "More.", "tests/a.test.js": "it()", "public/page.js": "x()"}, False),
        ({"a.js": "const price = 7;\n"}, True),
        ({"migrations/2.sql": "drop table users;"}, True),
    ],
)
def test_what_the_server_may_load(tmp_path, change, reaches):
    files = {"a.js": "const price = 5;\n"}
    assert edits(tmp_path, files, files | change).reach_the_server("") == reaches


@pytest.mark.parametrize(
    ("code", "path", "reaches"),
    [
        ("import rates from './.server/rates.json';", ".server/rates.json", True),
        ("import { price } from '~/.server/billing';", "app/.server/billing.ts", True),
        ("read(join(root, 'prices.txt'));", "prices.txt", True),
        ("read(`emails/${name}.md`);", "emails/welcome.md", True),
        ("read(`emails/${name}.md`);", "README.md", False),
        ("fetch('https://api.github.com/user');", ".github/workflows/ci.yml", False),
        ("app.get('/docs', page);", "docs/guide.md", False),
    ],
)
def test_a_document_or_hidden_file_reaches_a_server_that_names_it(tmp_path, code, path, reaches):
    files = {"a.js": code}
    assert edits(tmp_path, files, files | {path: "7"}).reach_the_server("") == reaches


@pytest.mark.parametrize(("handling", "state"), [("return 'no', 502", "harmless"), ("pass", "unexamined")])
def test_a_catch_that_never_ran_may_go_if_it_only_refused(tmp_path, handling, state):
    old = f"def handle():\n    try:\n        send()\n    except OSError:\n        {handling}\n"
    changed = edits(tmp_path, {"a.py": old}, {"a.py": "def handle():\n    send()\n"})
    tree = SimpleNamespace(ran={"a.py": {1, 2, 3}}, countable={"a.py": frozenset(range(6))}, loaded={"a.py"})

    assert ("before", 4, state) in [(e.side, e.number, e.state) for e in examine_lines(changed, tree, tree)]


@pytest.mark.parametrize(("branch", "state"), [(": order.kept;", "harmless"), (": 0;", "unexamined")])
def test_a_branch_of_an_expression_that_ran_may_only_keep_a_value(tmp_path, branch, state):
    new = f"function due(order) {{\n  return order.paid\n    ? order.total\n    {branch}\n}}\n"
    changed = edits(tmp_path, {"a.js": "function due(order) {\n}\n"}, {"a.js": new})
    tree = SimpleNamespace(ran={"a.js": {1, 2, 3}}, countable={"a.js": frozenset(range(6))}, loaded={"a.js"})

    assert (4, state) in [(line.number, line.state) for line in examine_lines(changed, None, tree)]


@pytest.mark.parametrize(("added", "is_wide"), [('  "/admin",\n];', True), ("];\nconst seen = [\n  1,\n];", False)])
def test_an_entry_that_is_added_to_a_constant_may_matter_anywhere(tmp_path, added, is_wide):
    start = 'const open = [\n  "/",\n'
    assert edits(tmp_path, {"a.js": f"{start}];"}, {"a.js": start + added}).reaches_everywhere == is_wide
