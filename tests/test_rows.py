"""The builders that skip SciPy's checks give what SciPy gives."""

import numpy as np
import pytest
from scipy import sparse

from storyweave.sampler import rows


@pytest.mark.parametrize("count", [0, 1, 300, rows._EMPTY.shape[0], 3 * rows._EMPTY.shape[0] + 1])
def test_builders_agree_with_scipy(count):
    random = np.random.default_rng(count)
    matrix = sparse.random_array((40, 30), density=0.2, format="csr", dtype=np.float32, rng=random)
    chosen, groups = random.integers(40, size=count), random.integers(5, size=count)
    taken = rows.take_rows(matrix, chosen)
    sums = np.zeros((5, 30))
    np.add.at(sums, groups, matrix[chosen].toarray())
    for built, expected in (
        (taken, matrix[chosen].toarray()),
        (rows.stacked(matrix, taken), sparse.vstack([matrix, matrix[chosen]]).toarray()),
        (rows.with_width(taken, 33), np.pad(matrix[chosen].toarray(), [(0, 0), (0, 3)])),
        (rows.summed(taken, groups, 5), sums),
    ):
        built.check_format()
        np.testing.assert_allclose(built.toarray(), expected, rtol=1e-4)
