"""Turns text into a context: a distribution over topics."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats

# Thai, Lao, Myanmar, Khmer, kana and Han, which put no spaces between words
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # \w omits these
TOKEN = re.compile(rf"https?://[!-~]+|([{UNSPACED}]+)|((?:(?![{UNSPACED}])[\w{MARKS}])+)")
MOST_WORDS, MOST_TEXTS = 10_000, 20_000


def words(text: str) -> list[str]:
    """Lower-case words without links; in an unspaced script, each pair of characters."""
    found = []
    for unspaced, word in TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()):
        if unspaced:
            found += [unspaced[i : i + 2] for i in range(max(len(unspaced) - 1, 1))]
        elif word:
            found.append(word)
    return found


class Topics:
    """Each word's weight in each topic. A text's context is the share of its words' weights."""

    def __init__(self, vocabulary: Sequence[str], weights: Floats) -> None:
        self.rows = {word: row for row, word in enumerate(vocabulary)}
        self.weights = weights

    @classmethod
    def fit(cls, texts: Sequence[str], count: int) -> "Topics":
        """Find `count` topics by seeded non-negative factorisation of TF-IDF vectors."""
        from sklearn.decomposition import NMF
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

        common = ENGLISH_STOP_WORDS | {"url"}
        sample = texts[:: len(texts) // MOST_TEXTS + 1]
        documents = [[w for w in words(text) if w not in common] for text in sample]
        if not any(documents):
            raise ValueError("the text column has no words from which to find topics")
        # Ties go by the alphabet; `max_features` would leave them to the processor's sort.
        counts = Counter(sorted(word for document in documents for word in document))
        vocabulary = sorted(word for word, _ in counts.most_common(MOST_WORDS))
        vectorizer = TfidfVectorizer(analyzer=list, vocabulary=vocabulary)
        # Rough topics will do, and a perfect fit takes the root of a rounding error.
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            np.errstate(invalid="ignore"),
        ):
            model = NMF(count, init="random", random_state=0, max_iter=300)
            shares = model.fit_transform(vectorizer.fit_transform(documents))
        # A factorisation leaves each topic's scale open, so fix it by the topic's strongest text.
        weights = model.components_.T * shares.max(axis=0) * vectorizer.idf_[:, None]
        # Rounding removes the noise in which processors differ.
        return cls(vocabulary, weights.round(4))

    def knows(self, text: str) -> bool:
        """Whether any word of the text has weight in a topic."""
        return any(self.weights[self.rows[w]].any() for w in words(text) if w in self.rows)

    def encode(self, text: str) -> Floats:
        """The text's shares of the topics: equal ones if none of its words is known."""
        total = self.weights[[self.rows[w] for w in words(text) if w in self.rows]].sum(axis=0)
        return total / total.sum() if total.any() else np.full(len(total), 1 / len(total))
