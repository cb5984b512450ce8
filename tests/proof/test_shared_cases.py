import pytest

from app.source.patch import apply_diff
from tests.proof.support import case_named, comment_only, copy_of, proving


@pytest.mark.parametrize(
    "name", ["py-stripe-retry", "js-stripe-credits", pytest.param("js-paddle-seats", marks=pytest.mark.slow)]
)
def test_only_the_fix_is_green(name, shared, cache):
    case = case_named(name, shared / "cases")
    with proving(case.app, cache, case.bug) as prove:
        verdicts = [prove(diff).verdict for diff in (case.fix, *case.wrong)]

    assert verdicts[0] == "proven"
    assert set(verdicts[1:]) <= {"not_fixed", "regressed"}


def test_a_comment_fixes_nothing_and_finds_nothing_once_fixed(shared, cache, tmp_path):
    case = case_named("js-stripe-credits", shared / "cases")
    diff = comment_only(case.file, (case.app / case.file).read_text())
    fixed = copy_of(case, tmp_path)
    apply_diff(fixed, case.fix.read_bytes())

    with proving(case.app, cache, case.bug) as prove:
        assert prove(diff).verdict == "not_fixed"
    with proving(fixed, cache, case.bug) as prove:
        assert prove(diff).verdict == "not_reproduced"
