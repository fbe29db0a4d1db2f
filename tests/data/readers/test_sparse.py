"""Sparse files stay sparse, and give the rows that were written."""

import numpy as np
import pytest
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

import kmx

S = sparse.csr_array(np.random.default_rng(0).integers(0, 9, (12, 5)).clip(4) - 4.0)


def write_arff(path):
    names = "".join(f"@attribute a{at} numeric\n" for at in range(5))
    rows = [[f"{at} {v}" for at, v in enumerate(row) if v] for row in S.toarray()]
    lines = "".join("{" + ",".join(row + ["5 y"] * (at % 2)) + "}\n" for at, row in enumerate(rows))
    path.write_text(f"@relation r\n{names}@attribute label {{x,y}}\n@data\n{lines}")


WRITERS = {
    "npz": lambda path: sparse.save_npz(path, S.tocoo()),
    "mtx": lambda path: io.mmwrite(path, S),
    "mat": lambda path: io.savemat(path, {"S": S}),
    "svm": lambda path: dump_svmlight_file(S.toarray(), [0, 1] * 6, str(path), zero_based=False),
    "arff": write_arff,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"rows.{suffix}")
    data = kmx.load(path)
    assert sparse.issparse(data.values) and np.array_equal(data.X, S.toarray())
    assert (kmx.load(path, sparse=True).X != S).nnz == 0
    assert suffix not in ("svm", "arff") or data.classes.tolist() == [0, 1] * 6


def test_keys_choose_rows_and_columns_and_scale():
    data = kmx.load(S, label=5, drop=1, rows=10)
    assert np.array_equal(data.X, S.toarray()[:10, 1:4])
    assert data.y.tolist() == S.toarray()[:10, 4].tolist()
    assert np.allclose(kmx.load(S, scale="zscore").X.std(axis=0, ddof=1), 1)


def test_only_a_dense_copy_of_a_huge_matrix_is_refused():
    huge = sparse.eye_array(300_000)
    data = kmx.load(huge)
    assert data.values.nnz == 300_000
    with pytest.raises(kmx.InputError, match="`sparse: true`"):
        _ = data.X
    with pytest.raises(kmx.InputError, match="`scale: zscore` would fill in its zeros"):
        kmx.load(huge, scale="zscore")


def test_the_digest_goes_by_the_values_and_not_by_their_storage():
    assert kmx.load(S).digest == kmx.load(S.tocoo()).digest != kmx.load(S[:, ::-1]).digest


def test_a_gap_is_named():
    with pytest.raises(kmx.InputError, match="row 2, column 'x1'"):
        kmx.load(sparse.csr_array([[1, 0], [np.nan, 2]]))
