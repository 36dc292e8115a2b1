"""Running votes, against a plain loop."""

from collections import Counter

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from storyweave.corpus.votes import OVERTURNING_SHARE, count_votes, empty_tally

Vote = tuple[int, str, str, int]  # epoch, subject, option, weight
votes = st.tuples(st.integers(0, 4), st.sampled_from("ab"), st.sampled_from("xyz"), st.integers(0, 5))


def choices_by_loop(cast: list[Vote], subject: str, totals: Counter[str]) -> list[str | None]:
    choices: list[str | None] = []
    held = None
    for epoch in range(5):
        for vote in cast:
            if vote[:2] == (epoch, subject):
                totals[vote[2]] += vote[3]
        if any(vote[:2] == (epoch, subject) for vote in cast):
            leader = max(sorted(totals), key=totals.__getitem__)
            if held is None or totals[leader] > OVERTURNING_SHARE * totals.total():
                held = leader
        choices.append(held)
    return choices


@settings(max_examples=40, deadline=None)
@given(st.lists(votes, max_size=15))
def test_a_choice_holds_until_it_is_overturned(cast: list[Vote]) -> None:
    schema = {"epoch": pl.Int64, "subject": pl.String, "option": pl.String, "weight": pl.Int64}
    priors = pl.DataFrame({"subject": ["a"], "option": ["z"], "weight": [3]})
    outcome = count_votes(pl.DataFrame(cast, schema, orient="row"), empty_tally(), priors)
    for subject, prior in ("a", Counter(z=3)), ("b", Counter[str]()):
        found = outcome.choice(pl.Series([subject] * 5), pl.Series(range(5)))
        assert found.to_list() == choices_by_loop(cast, subject, prior)
