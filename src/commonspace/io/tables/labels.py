"""Finding labels that are probably typing errors."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

_RARE = 0.25  # A label is rare if it has at most this share of the other label's count.
_MOST_CLASSES = 1000


def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label))


def _resembles(rare: str, common: str) -> bool:
    """Whether `rare` could be `common` mistyped.

    They may differ in punctuation or in Unicode form, such as full-width letters. If `common` is
    one word of four letters or more, they may also differ by a small spelling error.
    """
    a, b = _letters(rare), _letters(common)
    if a.isdigit() or b.isdigit():  # -1 is not 1, and 1.5 is not 15.
        return unicodedata.normalize("NFKC", rare).rstrip(".,;") == common
    if re.findall(r"\d+", a) != re.findall(r"\d+", b) or abs(len(a) - len(b)) > 1:
        return False
    is_typo = sorted(a) == sorted(b) or SequenceMatcher(None, a, b).ratio() >= 0.8
    # Labels of several words must have the same letters, since "fault a" is not "fault b".
    return a == b or (len(b) > 3 and is_typo and not re.search(r"[\W_]", common))


def likely_slips(counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Yield pairs of a rare label and a common one that it resembles, from the labels' counts."""
    if len(counts) <= _MOST_CLASSES:
        for rare, few in counts.items():
            for common, many in counts.items():
                if few <= _RARE * many and _resembles(rare, common):
                    yield rare, common
