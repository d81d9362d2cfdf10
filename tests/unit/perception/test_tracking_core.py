import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.optimize import linear_sum_assignment

from betimes.perception.tracking.core import associate


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=4), elements=st.integers(0, 5))
)
def test_the_pairs_are_as_alike_as_the_solver_can_make_them(table):
    rows, columns = map(range, table.shape)
    pairs, left = associate(rows, columns, lambda row, column: table[row, column])
    assert sum(table[pair] for pair in pairs) == table[linear_sum_assignment(table, maximize=True)].sum()
    assert sorted([*left, *(column for _, column in pairs)]) == list(columns)
    assert len(np.unique([row for row, _ in pairs])) == len(pairs)
