"""Text as terms: hashed words and pairs of adjacent words, in any script and with no dictionary."""

import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from tagnet_spark.core.arrays import Codes, Longs
from tagnet_spark.core.jit import entry, step
from tagnet_spark.corpus.sets import Sets

LONGEST_TEXT = 2000
"""Characters after these are not read."""
MOST_TERMS = 128
PAIRED_WORDS = 32
"""Only the first words, which are the title's, also form pairs."""
STEM_LETTERS = 6
"""Words that agree in so many letters are one term. This needs no stemmer for each language."""
PAIR = 1
"""The bit that is set in the hash of a pair."""

_UNSPACED = (
    *("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO", "IDEOGRAPHIC", "YI "),
    *("THAI", "LAO", "KHMER", "MYANMAR"),
)
"""Scripts in which spaces do not delimit words. Each character counts as a word."""
_SEPARATOR, _IGNORED = 0, 1
_PLURAL, _ZERO, _NINE = map(ord, "s09")
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def terms_of(texts: Iterable[str | None]) -> Sets:
    """The hashes of each text's distinct terms, in the order of the text."""
    folded = [unicodedata.normalize("NFKC", (t or "")[:LONGEST_TEXT]).casefold() for t in texts]
    lengths = np.fromiter(map(len, folded), np.int64, len(folded))
    # A space after each text ends its last word.
    joined = " ".join([*folded, ""]).encode("utf-32-le", "replace")
    points = np.frombuffer(joined, dtype=np.int32)
    counts = np.bincount(points)
    used, letter_of = np.flatnonzero(counts), np.zeros(len(counts), dtype=np.int32)
    letter_of[used] = [_letter(chr(point)) for point in used.tolist()]

    room = (2 * lengths).clip(max=MOST_TERMS).sum()
    indptr, items = np.zeros(len(folded) + 1, dtype=np.int64), np.empty(room, dtype=np.int32)
    _cut(letter_of[points], np.cumsum(lengths + 1), indptr, items)
    return Sets(indptr, items[: indptr[-1]].copy())


@cache
def _letter(character: str) -> int:
    """The code point without its accents, negated if the character is a word by itself."""
    if "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f":
        return _IGNORED
    if unicodedata.category(character)[0] not in "LMN":
        return _SEPARATOR
    if unicodedata.name(character, "").startswith(_UNSPACED):
        return -ord(character)
    return ord(unicodedata.normalize("NFD", character)[0])


@entry
def _cut(letters: Codes, ends: Longs, indptr: Longs, items: Codes) -> None:
    at = size = 0
    for text, end in enumerate(ends):
        first, words, previous = size, 0, _FNV_BASIS
        while at < end:
            start, at = at, at + 1
            if _SEPARATOR <= letters[start] <= _IGNORED:
                continue
            while letters[start] > 0 and letters[at] > 0:
                at += 1
            word = _stem(letters[start:at])
            size = _add(items, first, size, _mix(word) & ~PAIR)
            if 0 < words < PAIRED_WORDS:
                size = _add(items, first, size, _mix(previous * _GOLDEN + word) | PAIR)
            previous, words = word, words + 1
        indptr[text + 1] = size


@step
def _stem(word: Codes) -> np.uint64:
    """The FNV-1a hash of a word's first letters, less a plural. A word with digits stays whole."""
    end, most = len(word), STEM_LETTERS
    while end > 3 and word[end - 1] == _PLURAL:
        end -= 1
    for letter in word:
        if _ZERO <= letter <= _NINE:
            end = most = len(word)
    state = _FNV_BASIS
    for letter in word[:end]:
        if letter != _IGNORED and most:
            state, most = (state ^ np.uint64(abs(letter))) * _FNV_PRIME, most - 1
    return state


@step
def _mix(state: np.uint64) -> int:
    """31 well-mixed bits, so that a hash is a code that is never negative."""
    return int(np.int64((state ^ state >> np.uint64(32)) * _GOLDEN >> np.uint64(33)))


@step
def _add(items: Codes, first: int, size: int, term: int) -> int:
    """Append a term to those from `first` on, unless it is there, and return the new size."""
    seen = size - first == MOST_TERMS
    for at in range(first, size):
        seen |= items[at] == term
    if not seen:
        items[size] = term
    return size + (not seen)
