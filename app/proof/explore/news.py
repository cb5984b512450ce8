"""What can happen to a customer at a provider, other than to a purchase."""

import re
from collections.abc import Iterator

from app.proof.plan import Happening, Story
from app.proof.tree import RunningTree
from app.source.files import nouns
from app.twin.stories import Activity, Identity, Messages

GREETING, OPT_OUT = "Hello", "STOP"
OTHER_OPT_OUT, NO_OPT_OUT, OPT_IN = "UNSUBSCRIBE", "Stop by the office tomorrow?", "START"
UNTIDY_TEXT = " Olá! Tom & Jo: 1+1 <3 \n"
_KEYWORD = re.compile(r"""["']([A-Z]{1,8})["']|\b([A-Z]{1,8})\s*:""")
_COMMAND = re.compile(r"""(?:/\^|\br["']\^?)(?:\\s\*)?([A-Za-z]{2,12})(?:\$|\\b|((?:\\s| )[+*]?\((?:\\[dwS]|\[|\.)))""")
"""A regular expression for one word, or for a word and a number or a name."""
_NOT_KEYWORDS = {"POST", "GET", "PUT", "PATCH", "DELETE", "UTC", OPT_OUT}
_MOST_KEYWORDS = 4
_OF_A_TEAM = (Story.LEAVE_TEAM, Story.CLOSE_TEAM, Story.DEMOTE, Story.RENAME_TEAM)


def news_of(tree: RunningTree, provider: str) -> Iterator[Happening]:
    twin, code = tree.twins.twin(provider), "\n".join(h.source for h in tree.plan.hooks if h.provider == provider)
    if messages := twin.story(Messages):
        if messages.channel == "email" or re.search(r"(?i)status\b", code):
            named = (each for each in messages.outcomes if messages.coded_outcomes.get(each, "") in code)
            yield from (Happening(provider, Story.REPORT, outcome) for outcome in named)
        if messages.receives and re.search(r"\bBody\b|received|inbound", code):
            commands = (word.upper() + " 2" * bool(number) for word, number in _COMMAND.findall(code))
            words = (*commands, *(a or b for a, b in _KEYWORD.findall(code)))
            keywords = dict.fromkeys(word for word in words if word not in _NOT_KEYWORDS)
            opt_outs = [OPT_OUT, OPT_OUT.title()] if messages.channel == "sms" else []
            texts = [*list(keywords)[:_MOST_KEYWORDS], GREETING, *opt_outs]
            yield from (Happening(provider, Story.REPLY, text) for text in texts)
    if twin.story(Identity):
        yield from (Happening(provider, story) for story in (Story.SIGN_UP, Story.EDIT_PROFILE, Story.DELETE_USER))
    if tree.uses_teams(provider):
        yield from (Happening(provider, story) for story in _OF_A_TEAM)
    if activity := twin.story(Activity):
        for kind in [kind for kind in activity.kinds if nouns(kind) <= nouns(code)] or activity.kinds[:1]:
            yield from (Happening(provider, story, kind) for story in (Story.OPEN, Story.COMMENT, Story.CLOSE))
