"""The domains that an app tells its customers apart by, as in `email.endswith(".edu")`."""

import re

from app.proof.history.steps import Domain
from app.proof.tree import RunningTree
from app.source.edits import Edits

MOST_DOMAINS = 2
_NAME = r"(?:[a-z0-9-]+\.)*[a-z]{2,}"
_TESTED = re.compile(
    rf"""(?i)mail\b[^\n;]*?(?:\.(?:endswith|includes)\(+|["']@["']\)[^\n;]*?[=!]=+)\s*["']([.@]?{_NAME})["']"""
    rf"""|["']([.@]{_NAME})["']\s+(?:not\s+)?in\s+[\w.\["']*mail\b"""
)


def domains_in(code: str) -> list[Domain]:
    """Each is that of an address which passes the test."""
    tested = ((one or other).lower() for one, other in _TESTED.findall(code))
    named = (f"example{each}" if each[0] == "." else each.removeprefix("@") for each in tested if "." in each)
    return [Domain(each) for each in dict.fromkeys(named)]


def tested_domains(tree: RunningTree, edits: Edits) -> list[Domain]:
    """Those on the diff's lines first."""
    known = tree.once("domains", lambda: domains_in(tree.survey.source.code))
    return list(dict.fromkeys([*domains_in(edits.text), *known]))[:MOST_DOMAINS]
