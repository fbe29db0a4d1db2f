"""Documents as TF-IDF vectors."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kmx.core.errors import InputError
from kmx.core.params import Params

MOST_TERMS = 30_000
LEAST_DOCUMENTS = 5  # A word of fewer could give one of them away.
# A Chinese or Japanese character, as these scripts have no spaces; or a word that starts with a
# letter, with any accents and Indic vowel signs.
TERM = r"[\u3040-\u30ff\u4e00-\u9fff]|\b[^\W\d_][\w\u0300-\u036f\u0900-\u0963\u0970-\u0dff]+"
ADDRESS = r"\S*[@/]\S*"


class Terms(Params):
    """The column of documents, its terms, and each term's inverse document frequency."""

    column: str
    terms: list[str]
    idf: list[float]

    @classmethod
    def learn(cls, column: str, documents: pd.Series) -> tuple[Self, csr_array]:
        """With the documents' `vectors`, so that they are cut into words only once."""
        vectorizer = _vectorizer(min_df=2, max_features=MOST_TERMS, stop_words="english")
        try:
            X = csr_array(vectorizer.fit_transform(_texts(documents))).sorted_indices()
        except ValueError:
            raise InputError(
                f"No two documents in the column {column!r} share a word, common ones aside. "
                "Give `text` the column that holds the documents."
            ) from None
        terms = vectorizer.get_feature_names_out().tolist()
        return cls(column=column, terms=terms, idf=vectorizer.idf_.tolist()), X

    def vectors(self, documents: pd.Series) -> csr_array:
        """One row of length 1 per document; zeros for one that has none of the terms."""
        vectorizer = _vectorizer(vocabulary=self.terms)
        vectorizer.idf_ = np.array(self.idf)
        return csr_array(vectorizer.transform(_texts(documents))).sorted_indices()


def plain_words(documents: pd.Series) -> tuple[csr_array, list[str]]:
    """The TF-IDF of common words that are no names: mostly in lower case, and in no address."""
    vectorizer = _vectorizer(min_df=LEAST_DOCUMENTS, lowercase=False, stop_words="english")
    try:
        X = vectorizer.fit_transform(_texts(documents).str.replace(ADDRESS, " ", regex=True))
    except ValueError:  # No word is common enough.
        return csr_array((len(documents), 0)), []
    rarity = dict(zip(vectorizer.get_feature_names_out(), vectorizer.idf_, strict=True))
    words = [w for w in rarity if w.islower() and rarity[w] < rarity.get(w.title(), np.inf)]
    return csr_array(X[:, [vectorizer.vocabulary_[word] for word in words]]), words


def _vectorizer(**settings: Any) -> Any:
    # scikit-learn takes a second to import, and only documents need it.
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=TERM, sublinear_tf=True, **settings)


def _texts(documents: pd.Series) -> pd.Series:
    return documents.astype("str").fillna("").str.normalize("NFKC")
