"""What a proof is asked, and which of the violations found on the old tree that means."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from app.proof import classes
from app.proof.history.steps import Act, History
from app.proof.history.words import tell_history
from app.proof.laws.failure import PASSING, REPLAYED
from app.proof.laws.money import DEBIT
from app.proof.laws.ruling import ALLOWANCE, FORGERY, PERIOD, REFUSED, REPEAT, Ruling, Weight
from app.proof.laws.standing import GRACE
from app.proof.plan import Story
from app.source.files import nouns, words

# Classes whose violation is another form of the same complaint.
_SAME_FAULT = {
    classes.DROPPED: (classes.OUTLIVES,),
    classes.OUTLIVES: (classes.DROPPED,),
    classes.REJECTED: (classes.CRASHES,),
    classes.CRASHES: (classes.REJECTED,),
    classes.REQUEST_FAILS: (classes.MALFORMED,),
    classes.MALFORMED: (classes.REQUEST_FAILS,),
    classes.NOT_FULFILLED: (classes.COUNTED_TWICE,),
    classes.CONCURRENT: (classes.DUPLICATE,),
}
OF_STANDING = (classes.DROPPED, classes.OUTLIVES, classes.NOT_RESTORED, classes.OLD_ENDS_NEW, classes.TRIAL)
_TELLING = {
    story: story
    for story in (Story.RENEW, Story.REFUND, Story.DISPUTE, Story.PAUSE, Story.RESUME, Story.CANCEL, Story.START_TRIAL)
} | {Story.GIVE_NOTICE: Story.CANCEL, Story.TOUCH: "update"}
"""Stories that a text may name, each with the one whose name people use for it."""
BARELY = 3.0
PLAINLY = 10.0
"""The score of a class that the text fits with a chance of about 0.7."""
_WORDS_OF_A_QUOTE = 3


@dataclass(frozen=True)
class Question:
    scores: Mapping[str, float] = field(default_factory=dict)
    """The classes that the text fits, best first."""
    other_causes: Sequence[str] = ()
    """Classes that can produce the same symptom, likeliest first. They count only if none of `scores` shows."""
    topics: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By class, the forms of it that the text names."""
    text: str = ""
    open_ended: bool = False
    """Nothing was asked, so any violation is a candidate."""
    weak_fits: Sequence[str] = ()
    """Classes that it might be about. One counts only if the diff is seen to repair it."""

    @property
    def patterns(self) -> list[str]:
        """Likeliest first. Another form of a fault that the text fits is likelier than another cause of its symptom."""
        forms = {
            other for name in self.scores for other in _SAME_FAULT.get(name, ()) if name in _SAME_FAULT.get(other, ())
        }
        others = sorted((*self.other_causes, *self.weak_fits), key=lambda name: name not in forms)
        return list(dict.fromkeys([*self.scores, *others]))

    def in_the_light_of(self, violations: Sequence[Ruling], repaired: Collection[Ruling]) -> "Question":
        """A text fits a violation whose answer it quotes. It may mean a repaired one whose last step it names."""
        quoted = {v.pattern: BARELY for v in violations if v.said and self._quotes(v.said)}
        borne_out = [name for name in self.weak_fits if any(each.pattern == name for each in repaired)]
        stems = _stems(self.text) if self.patterns else set()
        borne_out += [each.pattern for each in repaired if self.patterns and self.tells_of(each.history)]
        borne_out += [each.pattern for each in repaired if _tells_of_its_request(each, stems)]
        borne_out += [each.pattern for each in repaired if _tells_of_a_return(each.history, stems)]
        borne_out += [each.pattern for each in repaired if self.patterns and each.topic and self.names(each)]
        # With nothing to rank them, each of them has to be cured.
        scores = self.scores or dict.fromkeys(borne_out, BARELY)
        return replace(self, scores={**scores, **quoted, **scores}, weak_fits=borne_out)

    def tells_of(self, history: History) -> bool:
        """Whether the text names the story that a calm history ends with."""
        told = [_TELLING[story] for story in history.stories[-1:] if story in _TELLING]
        return bool(told) and history.is_calm and _stems(told[0]) <= _stems(self.text)

    def _quotes(self, said: str) -> bool:
        """Some words in a row, or all that count in a short message: "checkout says it is unavailable"."""
        messages = (_stems(line) for line in said.splitlines())
        is_retold = any(len(message) > 1 and message <= _stems(self.text) for message in messages)
        return is_retold or not _phrases(self.text).isdisjoint(_phrases(said))

    def is_about_another_provider(self, ruling: Ruling, providers: Collection[str]) -> bool:
        """Whether the text names some of the app's providers, and not the one whose event the handler failed on."""
        named = set(providers) & set(words(self.text))
        moves = ruling.history.moves if ruling.pattern in (classes.CRASHES, classes.REJECTED) else []
        return bool(named and moves) and moves[-1][1].what.provider not in named

    def names(self, ruling: Ruling) -> bool:
        return ruling.topic in self.topics.get(ruling.pattern, ())

    def bears_on(self, ruling: Ruling) -> bool:
        """Only a text can ask for an allowance, for a grace period, or for a forgery or a repeat to get no 5xx."""
        if ruling.topic == ALLOWANCE:
            return ruling.pattern in self.scores
        if ruling.topic in (FORGERY, REPEAT):
            return self.names(ruling)
        wants_grace = GRACE in self.topics.get(classes.NOT_RESTORED, ())
        if wants_grace and ruling.pattern in (classes.DROPPED, classes.OUTLIVES):
            return ruling.history.stories[-1:] != [Story.FAIL_RENEWAL]
        return wants_grace or ruling.topic != GRACE

    def is_surely_about(self, ruling: Ruling) -> bool:
        """False for what a right app may do too, in a class that is not the likeliest."""
        is_likeliest = ruling.pattern == next(iter(self.scores), ruling.pattern)
        return ruling.is_violated and (is_likeliest or ruling.weight is Weight.SURE or self.names(ruling))

    def passes_over(self, ruling: Ruling) -> bool:
        """Whether it turns away only a rare sort of event, which the text doesn't name. Many an app does."""
        return ruling.pattern == classes.REJECTED and bool(ruling.topic) and not self.names(ruling)

    def is_unsure_of(self, ruling: Ruling) -> bool:
        """Whether a right app may do it too, and the text is not plainly about its class."""
        is_plain = not self.scores or self.scores.get(ruling.pattern, 0) >= PLAINLY
        return not (is_plain or ruling.weight is Weight.SURE or ruling.pattern == classes.DECLARED)

    def overlap(self, ruling: Ruling) -> tuple[int, bool]:
        """How well the text's words fit a violation's own, and whether it is about the app's main event."""
        own = " ".join(
            [tell_history(ruling.history.cut(0).then(*ruling.history.steps[-2:])), *(p.path for p in ruling.places)]
        )
        return len(_stems(self.text) & _stems(own)), ruling.history.stories[-1:] in (
            [],
            [Story.PAY],
            [Story.SIGN_UP],
            [Story.OPEN],
        )


def _tells_of_its_request(ruling: Ruling, stems: Collection[str]) -> bool:
    """Whether the provider refuses what her request asks of it, and the text has a word of that request's name."""
    acts = (step.action.name for step in reversed(ruling.history.steps) if isinstance(step, Act))
    is_refused = ruling.topic == REFUSED or ruling.pattern == classes.MALFORMED
    return is_refused and not _stems(next(acts, "").removeprefix("POST")).isdisjoint(stems)


def _tells_of_a_return(history: History, stems: Collection[str]) -> bool:
    """Whether it ends with its first story over again, and the text names both that and the one before it."""
    stories = history.stories
    named = all(any(stem.startswith(own) for stem in stems for own in _stems(story)) for story in stories[-2:])
    return len(stories) > 2 and stories[-1] is stories[0] is not stories[-2] and history.is_calm and named


def _stems(text: str) -> set[str]:
    return {word[:5] for word in nouns(text) if len(word) > 3}


def _phrases(text: str) -> set[tuple[str, ...]]:
    said = words(text)
    return set(zip(*(said[n:] for n in range(_WORDS_OF_A_QUOTE)), strict=False))


def meant(question: Question, pattern: str, violations: Sequence[Ruling], repaired: Collection[Ruling]) -> list[Ruling]:
    """The old tree's violations of one class that the text can be about."""
    own = [v for v in violations if v.pattern == pattern and v.weight is not Weight.IF_NEW]
    own = [v for v in own if v.topic != PERIOD or v.weight is Weight.QUESTION or question.names(v)]
    own = [v for v in own if v.history.is_calm or pattern not in OF_STANDING]
    own = [v for v in own if v.weight is not Weight.IF_ASKED or pattern in question.scores or v in repaired]
    sure = [v for v in own if v.weight is Weight.SURE]
    if named := [v for v in own if question.names(v)]:
        return [*named, *(v for v in sure if not v.topic and named[0].topic != REPEAT)]
    if question.topics.get(pattern) and pattern in OF_STANDING:
        return []
    soft = [v for v in own if v not in sure and not question.open_ended]
    # An app may give up at a rate limit if it says so, unless that is the complaint.
    asked = pattern in question.scores
    soft += [
        v for v in repaired if asked and (v.pattern, v.topic) == (pattern, PASSING) and pattern == classes.RATE_LIMIT
    ]
    plain = [
        v for v in soft if asked and (not v.topic or (pattern, v.topic) == (classes.NOT_RESTORED, Story.GIVE_NOTICE))
    ]
    return sure or [v for v in soft if v in repaired] or plain


def is_the_same_fault(question: Question, ruling: Ruling, targets: Sequence[Ruling]) -> bool:
    """Whether a violation on the new tree is what was complained of, given those of the targets that are repaired."""
    pattern, topics = targets[0].pattern, {target.topic for target in targets}
    if ruling.pattern not in (pattern, *_SAME_FAULT.get(pattern, ())) or ruling.weight is Weight.IF_NEW:
        return False
    if topics == {REPEAT}:
        return ruling.topic == REPEAT
    if ruling.pattern == classes.COUNTED_TWICE != pattern:
        return ruling.weight is Weight.SURE
    if pattern == classes.CONCURRENT != ruling.pattern and ruling.topic:
        return False
    shares_a_trigger = any(not ruling.triggers.isdisjoint(target.triggers) for target in targets)
    related = shares_a_trigger or any(not ruling.places.isdisjoint(target.places) for target in targets)
    is_of_its_form = ruling.topic in topics or ruling.topic in question.topics.get(pattern, ())
    if pattern in OF_STANDING:
        return is_of_its_form
    if ruling.pattern != pattern and pattern in (classes.REJECTED, classes.CRASHES):
        return (
            ruling.weight is Weight.SURE
            and any(ruling.history.starts_with(each.history) for each in targets[:1])
            and len(ruling.history.steps) <= len(targets[0].history.steps) + 1
        )
    if ruling.weight is Weight.SURE:
        return related or pattern in (classes.UNVERIFIED, classes.TOKEN_SIGNATURE, classes.NOT_FULFILLED)
    if ruling.topic == ALLOWANCE:
        is_asked = Story.RENEW not in ruling.history.stories or Story.RENEW in question.topics.get(pattern, ())
        return is_asked and any(t.topic == ALLOWANCE and t.history.journey is ruling.history.journey for t in targets)
    if ruling.topic in (PERIOD, REPLAYED):
        return is_of_its_form
    if pattern == classes.NOT_FULFILLED:
        return ruling.weight is Weight.QUESTION and ruling.topic in ("", "renewal", DEBIT)
    # An event that is taken and does nothing may be one of the many that the app has no use for.
    is_plain = ruling.history.is_calm and pattern not in (classes.REJECTED, classes.CRASHES)
    is_as_grave = ruling.weight is Weight.QUESTION or (is_plain and all(t.weight is ruling.weight for t in targets))
    return related and is_of_its_form and (is_as_grave or question.names(ruling))
