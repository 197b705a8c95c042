"""Put any model's cosines on one scale, where 0.7 divides related from unrelated."""

import json
from importlib.resources import files

import numpy as np

from vsmemory.embedding.embedder import Embedder
from vsmemory.embedding.files import is_default_model
from vsmemory.embedding.local import Floats, default_model_facts

RELATED = 0.7
# The border lies this far above unrelated pairs, and further where a model leaves room below related ones.
_SPREADS, _SHARE_OF_GAP = 1.6, 0.25


Borders = dict[str, dict[str, float]]  # by language: the `cosine`, and the `spread` of unrelated cosines


def find_borders(embedder: Embedder) -> Borders:
    """Return, by language, the cosine that questions seldom reach with statements on other topics."""
    if is_default_model(embedder.name):
        return dict(default_model_facts()["borders"])
    borders = {}
    for language, pairs in json.loads((files("vsmemory.embedding") / "pairs.json").read_bytes()).items():
        questions = np.stack([embedder.query(question).vector for question, _ in pairs])
        statements = np.stack([encoding.vector for encoding in embedder.documents([text for _, text in pairs])])
        cosines = (questions @ statements.T).astype(float)
        unrelated = cosines[~np.eye(len(pairs), dtype=bool)]
        gap = cosines.diagonal().mean() - unrelated.mean()
        border = unrelated.mean() + _SPREADS * unrelated.std() + _SHARE_OF_GAP * gap
        borders[language] = {"cosine": float(border), "spread": float(unrelated.std())}
    return borders


def calibrated(cosines: Floats, border: dict[str, float]) -> Floats:
    middle = min(border["cosine"], 0.99)
    return np.interp(cosines, [-1, max(2 * middle - 1, -0.99), middle, 1], [0, 0.1, RELATED, 1]).astype(np.float32)
