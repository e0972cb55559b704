"""Turns text into a context: a distribution over topics."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..arrays import Floats

# Thai, Lao, Myanmar, Khmer, kana and Han, which put no spaces between words
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # \w omits these
LINK = r"https?://[!-~]+"
UNSPACED_RUN = rf"[{UNSPACED}]+"
WORD = rf"(?:(?![{UNSPACED}])[\w{MARKS}])+"
TOKEN = re.compile(f"{LINK}|({UNSPACED_RUN})|({WORD})")
MOST_WORDS = 10_000
MOST_TEXTS = 20_000


def words(text: str) -> list[str]:
    """Lower-case words without links; in an unspaced script, each pair of characters."""
    found = []
    folded = unicodedata.normalize("NFKC", text).casefold()
    for unspaced, word in TOKEN.findall(folded):  # a link fills neither group
        if len(unspaced) == 1:
            found.append(unspaced)
        elif unspaced:
            found += [unspaced[i : i + 2] for i in range(len(unspaced) - 1)]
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
        step = len(texts) // MOST_TEXTS + 1
        documents = []
        for text in texts[::step]:
            documents.append([word for word in words(text) if word not in common])
        if not any(documents):
            raise ValueError("the text column has no words from which to find topics")
        # Ties go by the alphabet; `max_features` would leave them to the processor's sort.
        counts = Counter(sorted(chain.from_iterable(documents)))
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
        scale = shares.max(axis=0)
        weights = model.components_.T * scale * vectorizer.idf_[:, None]
        # Rounding removes the noise in which processors differ.
        return cls(vocabulary, weights.round(4))

    def knows(self, text: str) -> bool:
        """Whether any word of the text has weight in a topic."""
        return bool(self._weights_of(text).any())

    def encode(self, text: str) -> Floats:
        """The text's shares of the topics: equal ones if none of its words is known."""
        total = self._weights_of(text).sum(axis=0)
        if not total.any():
            return np.full(len(total), 1 / len(total))
        return total / total.sum()

    def _weights_of(self, text: str) -> Floats:
        """A row of weights for each known word of the text."""
        rows = [self.rows[word] for word in words(text) if word in self.rows]
        return self.weights[rows]
