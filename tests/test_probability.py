"""`probability` is a document's conditional probability of its storyline, by the NumPyro model.

The keywords' switches are summed out along a tangent, so it is not exact.
"""

from dataclasses import replace

import numpy as np
import pytest
from tiny_epochs import EPOCH, SETTINGS, WORD_CHANNELS, SmallOpening, bags_of, enumerate_posterior, remembered

from storyweave.corpus.bags import KEYWORDS
from storyweave.sampler import merges
from storyweave.sampler.d2sem import _infer


def inferred(texts, birth_weight):
    """The result, and the last document's probability of each storyline if the others keep theirs."""
    memory = remembered(0)
    weights = np.append(memory.popularity.weights[:-1], birth_weight)
    memory = replace(memory, popularity=replace(memory.popularity, weights=weights))
    opening = SmallOpening.of(memory, EPOCH, bags_of(texts), SETTINGS)
    entries = np.flatnonzero(WORD_CHANNELS[opening.batch.counts.indices] == KEYWORDS)
    storylines, _, posterior = enumerate_posterior(opening, opening.plan().priors, entries)
    result = _infer(opening)[1]
    places = np.searchsorted([3, 5, 6, 7], result.storylines)
    given = (storylines[:, :-1] == places[:-1]).all(axis=1)
    return result, np.bincount(storylines[given, -1], posterior[given]) / posterior[given].sum()


@pytest.mark.parametrize(
    ("texts", "birth_weight", "place"),
    [(["LPOa"], 1.5, 0), (["LPO", "LPb"], 1.5, 0), (["LQNa"], 5, 2), (["LQN", "LPOb"], 20, 3)],
)
def test_of_joining_and_of_founding(texts, birth_weight, place, monkeypatch):
    monkeypatch.setattr(merges, "RULE", merges.Rule(constant=-100))
    result, expected = inferred(texts, birth_weight)
    assert result.storylines[-1] == [3, 5, 6, 7][place] and expected[place] < 0.95
    assert result.probabilities[-1] == pytest.approx(expected[place], abs=0.005)


def test_a_merge_adds_up_the_probabilities_of_its_parts():
    result, expected = inferred(["LPOa"], 20)
    assert expected.argmax() == 2 and result.storylines[0] == 3
    assert result.probabilities[0] == pytest.approx(expected[0] + expected[2], abs=0.005)
