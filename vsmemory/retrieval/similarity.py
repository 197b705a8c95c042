"""What the threshold applies to: whether a message is related to a query at all."""

from datetime import timedelta

import numpy as np

from vsmemory.embedding.calibration import RELATED, calibrated
from vsmemory.embedding.local import Floats
from vsmemory.retrieval.evidence import Evidence
from vsmemory.retrieval.index import Mask
from vsmemory.retrieval.keywords import having_all
from vsmemory.retrieval.signals import Signals
from vsmemory.retrieval.structure import answers, by_person, lift_successors

_JUST_RELATED = RELATED + 0.01
_RELATED_COVERAGE = 0.5  # keywords alone make a message related once it has this share of the query's IDF
_CODE_SIMILARITY = 0.9
_BEST_FEW = 10
_STRONG_TIE = 0.3  # of the signal `shares_rare_words`
_LONGEST_TELLING_PERIOD = timedelta(32)

# How far the border moves, in spreads.
_PERSONAL_QUESTION = -1.8  # a question about oneself is likely to have its answer in memory
_GENERAL_QUESTION = 0.4  # one about the world is not
_WORD_OR_TWO = 1.5  # "OK" is close to everything


def similarity_of(evidence: Evidence, signals: Signals, scores: Floats) -> Floats:
    index = evidence.index
    if evidence.options.mode == "semantic":
        return evidence.semantic
    if not evidence.in_context:
        return np.maximum(evidence.semantic, _by_keywords(evidence))

    similarity: Floats = np.maximum(_by_meaning(evidence), _by_keywords(evidence))
    # An answer inherits from its question: "Porto" means little without "Where do you live?".
    similarity = np.maximum(similarity, np.roll(similarity, 1) * index.remember(answers))
    similarity = np.maximum(similarity, _in_period(evidence) * _JUST_RELATED)
    if not evidence.query.is_keywords:  # a question may take two hops
        is_tied = signals["shares_rare_words"] >= _STRONG_TIE
        similarity = np.maximum(similarity, is_tied * min(similarity.max(), _JUST_RELATED))
    if evidence.is_personal:  # among the best few, what outranks a related message is related too
        best = np.argpartition(-scores, min(_BEST_FEW, index.count - 1))[:_BEST_FEW]
        best = best[np.argsort(scores[best])]
        inherited = np.maximum.accumulate(similarity[best]).clip(max=_JUST_RELATED)
        similarity[best] = np.maximum(similarity[best], inherited)
    return np.asarray(lift_successors(index, similarity).clip(max=1))


def _by_meaning(evidence: Evidence) -> Floats:
    index, query = evidence.index, evidence.query
    if evidence.border is None:
        return evidence.semantic
    if evidence.is_personal:
        stricter = np.where(index.remember(by_person), _PERSONAL_QUESTION, 0.0)
    else:
        stricter = np.full(index.count, 0.0 if query.is_keywords else _GENERAL_QUESTION)
    stricter[index.passage_lengths[index.first_passages] <= 2] = _WORD_OR_TWO
    return calibrated(index.best_of_passages(evidence.cosines) - stricter * evidence.border["spread"], evidence.border)


def _by_keywords(evidence: Evidence) -> Floats:
    similarity: Floats = np.interp(evidence.coverage, [0, _RELATED_COVERAGE, 1], [0, RELATED, 1])
    for code in evidence.query.codes:
        has_code = evidence.index.best_of_passages(having_all(evidence.index, code))
        similarity = np.maximum(similarity, has_code * _CODE_SIMILARITY)
    return similarity


def _in_period(evidence: Evidence) -> Mask:
    """Tell which messages are from a day, week or month that the query asks about."""
    times, query = evidence.index.times, evidence.query
    found = np.zeros(len(times), bool)
    for period in query.periods:
        # "What's the weather today?" isn't about today's messages; "what did I say today?" is.
        if (query.about_self or period.end <= query.now) and period.end - period.start <= _LONGEST_TELLING_PERIOD:
            found |= (times >= period.start.timestamp()) & (times < period.end.timestamp())
    return found
