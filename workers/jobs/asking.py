"""From a bug text and an app to the question that a proof answers."""

import re
from dataclasses import replace

from app import providers
from app.guide import symptoms
from app.guide.catalogue import class_texts
from app.proof import classes
from app.proof.judge.question import OF_STANDING, Question
from app.source.survey import Survey
from app.twin.stories import Messages, Payments

_TOLD_BY_FORM = (
    *OF_STANDING,
    classes.REQUEST_FAILS,
    classes.MALFORMED,
    classes.NOT_FULFILLED,
    classes.AMOUNT,
    classes.ERASES,
    classes.CRASHES,
)
"""A text may name a form of one of these although its words fit another class better."""
_OF_A_SALE = {
    *(classes.RACE, classes.DECLINE, classes.UNPAID, classes.NOT_FULFILLED, classes.COUNTED_TWICE, classes.AMOUNT),
    *(classes.DRIFT, classes.TRIAL, classes.TRIAL_AGAIN, classes.OLD_ENDS_NEW),
    *(classes.PARTIAL_REFUND, classes.TWO_SUBSCRIPTIONS, classes.TWO_CUSTOMERS, classes.STILL_BILLED),
}
_OF_A_WEBHOOK = {
    *(classes.DUPLICATE, classes.CONCURRENT, classes.OUT_OF_ORDER, classes.LOST, classes.RACE),
    *(classes.UNVERIFIED, classes.REJECTED, classes.CRASHES, classes.REPEATS),
}
_OF_A_MESSAGE = {classes.CONTENT_LOST, classes.ANSWER_TEXTED}
_MAY_TAKE_EVENTS = re.compile(r"(?i)hook|signature|callback|twiml|inbound|\bevents?\b|\b(Sms|Message)(Sid|Status)")


def question_of(bug: str, scenario: str | None) -> Question:
    if scenario:
        pattern = symptoms.class_of_scenario(scenario)
        return Question({pattern: symptoms.NAMED}, topics={pattern: symptoms.topics(pattern, bug)}, text=bug)
    if not bug.strip():
        return Question(open_ended=True)
    fits = symptoms.rank(bug)
    if fits:
        question = Question({fit.pattern: fit.score for fit in fits}, symptoms.other_causes(bug, fits[0]), text=bug)
        # People's words for having the wrong access hardly tell these classes apart.
        akin = (*OF_STANDING, classes.DRIFT)
        unsure = [*symptoms.runners_up(bug, fits[0]), *(name for fit in fits[1:] for name in symptoms.causes_of(fit))]
        question = replace(question, weak_fits=(*(akin if fits[0].pattern in akin else ()), *unsure))
    else:
        question = Question(weak_fits=symptoms.weak_fits(bug), text=bug)
    return _with_topics(question)


def about_this_app(question: Question, survey: Survey) -> Question:
    """A text that reads like a fault which this app can't have may be about another that the diff is seen to cure."""
    best = next(iter(question.scores), None)
    if best is None or question.scores[best] == symptoms.NAMED:
        return question
    possible = _possible_in(survey)
    if best in possible:
        return question
    return _with_topics(replace(question, weak_fits=symptoms.likeliest_among(question.text, possible)))


def _possible_in(survey: Survey) -> list[str]:
    stories = {story for name in survey.providers for story in providers.load(name).stories}
    takes_events = any(map(survey.events, survey.providers)) or _MAY_TAKE_EVENTS.search(survey.source.code)
    needs = ((_OF_A_SALE, Payments in stories), (_OF_A_WEBHOOK, takes_events), (_OF_A_MESSAGE, Messages in stories))
    return [name for name in class_texts() if all(is_met for own, is_met in needs if name in own)]


def _with_topics(question: Question) -> Question:
    names = (*question.patterns, *_TOLD_BY_FORM)
    return replace(question, topics={name: symptoms.topics(name, question.text) for name in names})
