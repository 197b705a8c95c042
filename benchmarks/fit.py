"""Refit the ranker's weights, and score them cross-validated by conversation."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.corpus import Corpus, loaded, parser, read_corpus
from benchmarks.recall import cell, recalls
from benchmarks.timing import print_header, print_row
from vsmemory import VectorStoreRetrieverMemory
from vsmemory.retrieval import ranking
from vsmemory.retrieval.ranking import SHORTLIST, WEIGHTS

FOLDS = 5
CANDIDATES = 100
SHARPNESS = 10  # logits per unit of score, which sets how much the signals add to the plain blend
RIDGE = 0.004
SET_WEIGHTS = {"LoCoMo": 1.5, "REALTALK": 1, "BEAM": 0.6, "MemDaily": 0.6, "Everyday": 1.3}
NAMES = list(WEIGHTS["shortlist"])


@dataclass
class Examples:
    """By question, then by candidate."""

    signals: np.ndarray
    blend: np.ndarray
    shortlisted: np.ndarray
    passes: np.ndarray
    evidence: np.ndarray  # each evidence message's share of the question's recall
    sets: np.ndarray
    folds: np.ndarray


def collect(memory: VectorStoreRetrieverMemory, corpus: Corpus) -> Examples:
    """Read the signals back from `explain`, which gives each times its present weight."""
    asked = [
        (name, number % FOLDS, history, question)
        for name, histories in corpus.items()
        for number, history in enumerate(histories)
        for question in history.questions
    ]
    shape = (len(asked), CANDIDATES)
    sets, folds = (np.array([entry[part] for entry in asked]) for part in (0, 1))
    marks = [np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape)]
    examples = Examples(np.zeros((*shape, len(NAMES)), np.float32), np.full(shape, -100.0), *marks, sets, folds)
    for row, (_, _, history, question) in enumerate(asked):
        search = {"conversation_id": history.name, "top_k": CANDIDATES, "similarity_threshold": 0, "explain": True}
        for place, result in enumerate(memory.search(question.text, **search)):
            parts, at = result.signals or {}, (row, place)
            examples.shortlisted[at] = any(name.startswith("tokens") for name in parts)
            weights = WEIGHTS["shortlist" if examples.shortlisted[at] else "index"]
            examples.signals[at] = [parts[name] / weights[name] if name in parts else 0 for name in NAMES]
            examples.blend[at] = parts.get("keyword", 0) + parts.get("semantic", 0)
            examples.passes[at] = result.similarity >= memory.settings.similarity_threshold
            examples.evidence[at] = (result.document.id in question.evidence) / len(question.evidence)
    return examples


def fit(examples: Examples, rows: np.ndarray, stage: str, without: Collection[str] = ()) -> dict[str, float]:
    """Minimise a softmax loss over each question's candidates."""
    names = [name for name in WEIGHTS[stage] if name not in without]
    width = SHORTLIST if stage == "shortlist" else CANDIDATES
    signals = examples.signals[rows, :width][..., [NAMES.index(name) for name in names]]
    spread = (signals - signals.mean(axis=1, keepdims=True)).std(axis=(0, 1)) + 1e-6
    flat = (signals / spread).reshape(-1, len(names))
    sets = examples.sets[rows]
    weight = np.array([SET_WEIGHTS[name] / (sets == name).sum() for name in sets])
    wanted = examples.evidence[rows, :width] * (weight / weight.sum())[:, None]
    start = SHARPNESS * examples.blend[rows, :width]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(start + (flat @ weights.astype(np.float32)).reshape(start.shape), axis=1)
        slope = (np.exp(logs) * wanted.sum(axis=1, keepdims=True) - wanted).ravel().astype(np.float32) @ flat
        return -(wanted * logs).sum() + RIDGE / 2 * weights @ weights, slope + RIDGE * weights

    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", tol=1e-6).x
    return {name: float(f"{value:.3g}") for name, value in zip(names, best / spread / SHARPNESS, strict=True)}


def ablated(examples: Examples, without: Collection[str]) -> list[str]:
    """Return each set's recall@5 when the shortlist is ranked by weights fitted without some signals."""
    scores = np.where(examples.shortlisted & examples.passes, examples.blend, -100)
    for fold in range(FOLDS):
        weights, held = fit(examples, examples.folds != fold, "shortlist", without), examples.folds == fold
        scores[held] += examples.signals[held] @ np.array([weights.get(name, 0) for name in NAMES])
    found = np.take_along_axis(examples.evidence * examples.passes, np.argsort(-scores)[:, :5], axis=1).sum(axis=1)
    return [f"{found[examples.sets == name].mean():.3f}" for name in dict.fromkeys(examples.sets)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--write", action="store_true", help="replace the package's weights.json")
    options.add_argument("--ablate", action="store_true", help="also score without each signal")
    arguments = options.parse_args()
    corpus = read_corpus(arguments)
    with loaded(corpus) as memory:
        examples = collect(memory, corpus)
        if arguments.write:
            weights = {stage: fit(examples, examples.folds >= 0, stage) for stage in WEIGHTS}
            Path(ranking.__file__).with_name("weights.json").write_text(json.dumps(weights, indent=2) + "\n")

        scores: dict[str, list[tuple[float, float]]] = {name: [] for name in corpus}
        for fold in range(FOLDS):
            WEIGHTS.update({stage: fit(examples, examples.folds != fold, stage) for stage in WEIGHTS})
            for name, histories in corpus.items():
                scores[name] += recalls(memory, histories[fold::FOLDS])
    print_header("recall@5 / @10", *corpus)
    print_row("Cross-validated", *map(cell, scores.values()))
    if arguments.ablate:
        tokens = [name for name in NAMES if name.startswith("tokens")]
        for label, without in {"nothing": [], **{name: [name] for name in NAMES}, "all token signals": tokens}.items():
            print_row(f"Without {label}", *ablated(examples, without))


if __name__ == "__main__":
    main()
