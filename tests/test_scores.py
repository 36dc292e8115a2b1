from math import log

import numpy as np
import pytest

from storyweave.diagnostics.scores import score, score_storylines, score_timeline


def test_scores_match_a_worked_example():
    # Overlaps 2, 1 and 2; sizes 3 and 2 in gold, 2 and 3 predicted; of 10 pairs, 4, 4 and 2 are together.
    margin = -(0.6 * log(0.6) + 0.4 * log(0.4))
    joint = -(0.8 * log(0.4) + 0.2 * log(0.2))
    expected = (11 / 15, 11 / 15, 11 / 15, (2 - 1.6) / (4 - 1.6), (2 * margin - joint) / margin)
    assert score(list("aaabb"), [7, 7, 3, 3, 3]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ([0], [5], (1, 1, 1, 1, 1)),
        ([0, 0, 0], [1, 1, 1], (1, 1, 1, 1, 1)),
        ([0, 1, 2], [2, 0, 1], (1, 1, 1, 1, 1)),
        ([0, 0, 1, 1], [0, 0, 0, 0], (1 / 2, 1, 2 / 3, 0, 0)),
        ([0, 0, 1, 1], [0, 1, 2, 3], (1, 1 / 2, 2 / 3, 0, 2 / 3)),
        ([0, 0, 1, 1], [0, 1, 0, 1], (1 / 2, 1 / 2, 1 / 2, -1 / 2, 0)),
    ],
)
def test_degenerate_clusterings(gold, predicted, expected):
    assert score(gold, predicted) == pytest.approx(expected)


def test_pair_counts_do_not_overflow():
    documents = np.arange(400_000)
    assert score(documents // 200_000, documents // 100_000).ari == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize(("gold", "predicted"), [([], []), ([1, 2], [1])])
def test_unusable_labels_are_refused(gold, predicted):
    with pytest.raises(ValueError, match="label arrays"):
        score(gold, predicted)


@pytest.mark.parametrize(
    ("predicted", "epochs", "expected"),
    [
        ("xxxxxxyyyz", [0] * 10, (1, 1, 1)),
        ("xxxyyyzzzz", [0] * 10, (2 / 3, 1, 4 / 5)),  # both halves reach 0.5, and only one can match
        ("xxxxxxxxxx", [0] * 10, (1, 1 / 2, 2 / 3)),
        ("xxxxxwyyyz", [0] * 5 + [1] + [0] * 4, (1, 1, 1)),
        ("xxxxxwyyyz", [0] * 5 + [2] + [0] * 4, (1 / 2, 1 / 2, 1 / 2)),  # it ends two epochs early
        ("wxxxxxyyyz", [0] + [2] * 9, (1 / 2, 1 / 2, 1 / 2)),  # it starts two late
        ("uuvvwwyyzx", [0] * 10, (np.nan, 0, 0)),
    ],
)
def test_storylines_match_by_documents_and_span(predicted, epochs, expected):
    scores = score_storylines(list("aaaaaabbbc"), list(predicted), epochs)
    assert scores == pytest.approx(expected, nan_ok=True)


def test_a_timeline_earns_nothing_for_a_second_post_of_a_cluster():
    gold = list("aaaabbcd")
    assert score_timeline(gold, [1, 1, 0, 0, 0, 0, 1, 0]) == pytest.approx(
        (2 / 3, 1 / 2, 5 / 8, 4 / 7, 20 / 31)
    )
    assert score_timeline(gold, [0] * 8) == pytest.approx((np.nan, 0, 0, 0, 0), nan_ok=True)
