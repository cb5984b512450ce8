import contextlib

from app.progress import Progress
from app.proof.explore.explore import Explorer
from app.proof.explore.hooks import find_hooks
from app.proof.explore.walk import Walk, signs_in
from app.proof.plan import Journey, Plan, needs
from app.twin.stories import Identity
from tests.workers.support import write_tree
from workers.jobs.workspace import Workspace


class Explored:
    def __init__(self, tree, focus):
        self.tree = tree
        tree.plan = Plan(hooks=find_hooks(tree), identity=tree.provider_with(Identity))
        self.explorer = Explorer(tree, dict.fromkeys(focus, ("",)))
        self.found = {found.action.name: found for found in self.explorer.explore()}

    def replay(self, ending, signed_in=False):
        """A new customer takes the action whose name ends so, after only what it needs."""
        actions = [found.action for found in self.found.values()]
        target = next((action for action in actions if action.name.endswith(ending)), None)
        assert target, (self.tree.plan.obstacles, list(self.found), self.tree.app.output())
        wanted = {target.id} | {action.id for action in actions if signed_in and signs_in(action)}
        for action in reversed(actions):
            wanted |= needs(action) if action.id in wanted else set()
            self.tree.plan.row_readers.add(action.id)
        return Walk(self.tree, Journey(ending, tuple(action for action in actions if action.id in wanted))).set_up()

    def rows(self, name):
        return next(table.rows for table in self.tree.app.snapshot().tables if table.name == name)

    def sent(self, operation):
        return [call.params for call in self.tree.twins.calls if call.operation == operation][-1]


@contextlib.contextmanager
def explored(folder, cache, files, focus=()):
    with Workspace(cache=cache, progress=Progress(), seed=1) as workspace:
        (tree,) = workspace.boot([workspace.read(write_tree(folder, files))])
        yield Explored(tree, focus)
