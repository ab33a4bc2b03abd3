"""Labels that are probably slips of the hand."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

_RARE = 0.25  # of the count of the label that it resembles
_MOST_CLASSES = 1000


def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label))


def _resembles(rare: str, common: str) -> bool:
    """Whether they differ in punctuation or width alone, or by one slip in a longer word."""
    a, b = _letters(rare), _letters(common)
    if a.isdigit() or b.isdigit():  # -1 is not 1, and 1.5 is not 15.
        return unicodedata.normalize("NFKC", rare).rstrip(".,;") == common
    if re.findall(r"\d+", a) != re.findall(r"\d+", b) or abs(len(a) - len(b)) > 1:
        return False
    is_slip = sorted(a) == sorted(b) or SequenceMatcher(None, a, b).ratio() >= 0.8
    # In "fault a" and "fault b" the last word is what tells the classes apart.
    return a == b or (len(b) > 3 and is_slip and not re.search(r"[\W_]", common))


def likely_slips(counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Each rare label that resembles a common one, with that one."""
    if len(counts) <= _MOST_CLASSES:
        for rare, few in counts.items():
            for common, many in counts.items():
                if few <= _RARE * many and _resembles(rare, common):
                    yield rare, common
