"""What makes a customer who has bought nothing, for journeys that start at a provider."""

from collections.abc import Set
from contextlib import suppress

from app.proof.explore import vocabulary
from app.proof.explore.explore import Explorer, Found
from app.proof.explore.perform import NotDriven
from app.proof.explore.seeding import MOST_SEEDS
from app.proof.explore.walk import Walk, signs_in
from app.proof.plan import Call, Journey, Seed, needs
from app.source.files import nouns

_FEW_STEPS = 4


def customer_actions(explorer: Explorer, explored: list[Found]) -> list[Call | Seed]:
    """With seeded rows where no route makes one."""
    tree = explorer.tree
    made = [found for found in explored if not found.purchase and not _only_reads(found.action)]
    made = [found for found in made if not (isinstance(found.action, Call) and vocabulary.undoes(found.action.route))]
    bought = {found.action.id for found in explored if found.purchase}
    actions = without_idle_rows(explorer, [found.action for found in made if not needs(found.action) & bought])
    tree.plan.row_readers |= {action.id for action in actions}
    actions = those_that_count(explorer, actions)
    with suppress(NotDriven):
        walk = Walk(tree, Journey("seeding", tuple(actions))).set_up()
        actions += [found.action for found in explorer.seed(walk, [each for each in made if each.action in actions])]
    return actions


def _only_reads(action: Call | Seed) -> bool:
    """The link that proves her address is no mere page."""
    is_a_page = isinstance(action, Call) and action.route.method == "GET"
    return is_a_page and not vocabulary.is_verification(action.name)


def without_idle_rows(explorer: Explorer, actions: list[Call | Seed]) -> list[Call | Seed]:
    """In a large app, most seeded rows were for routes that refused all the same."""
    if sum(isinstance(action, Seed) for action in actions) <= MOST_SEEDS:
        return actions
    read = explorer.uses.named("\n".join(hook.source for hook in explorer.tree.plan.hooks))

    def is_wanted(action: Call | Seed) -> bool:
        if not isinstance(action, Seed):
            return True
        return action.table in read or nouns(action.table.rpartition(".")[2]) <= vocabulary.ACCOUNTS

    return _with_what_they_need(actions, {action.id for action in actions if is_wanted(action)})


def those_that_count(
    explorer: Explorer, actions: list[Call | Seed], needed: Set[int] = frozenset()
) -> list[Call | Seed]:
    """Less those that change nothing, and those that only the first customer can take."""
    if len(actions) <= _FEW_STEPS:
        return actions
    tree, worked, effective = explorer.tree, set[int](), set[int]()
    walk = Walk(tree, Journey("seeding", tuple(actions)))

    def state() -> object:
        subject, sent = walk.subject, sum(call.changed for call in tree.twins.calls[mark:])
        return tree.app.snapshot(), sent, sorted(subject.cookies), subject.bearer, subject.user_id

    mark = len(tree.twins.calls)
    with suppress(NotDriven):
        walk.sign_up()
    for action in (each for each in actions if needs(each) <= worked):
        before = state()
        try:
            walk.perform([action])
        except NotDriven:
            if signs_in(action) and not effective:
                return actions
        else:
            worked.add(action.id)
            effective |= {action.id} if state() != before else set()
    return _with_what_they_need(actions, {*effective, *needed})


def _with_what_they_need(actions: list[Call | Seed], wanted: set[int]) -> list[Call | Seed]:
    for action in reversed(actions):
        wanted |= needs(action) if action.id in wanted else set()
    return [action for action in actions if action.id in wanted]
