"""Tables and figures as LaTeX, in ASCII, so that any engine takes it."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

from commonspace.reporting.items import Figure, Item, Table, column_groups

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_LATIN = "ss o O ae AE oe OE l L i"
_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{
        letter: f"$\\{name}$"
        for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)
    },
    **{raised: f"$^{digit}$" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{letter: f"\\{name}{{}}" for letter, name in zip("ßøØæÆœŒłŁı", _LATIN.split(), strict=True)},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # After the \\ that ends a row, these two would be its arguments.
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "°": r"$^\circ$",
    "†": r"\dag{}",
    "–": "--",
    "—": "---",
    "’": "'",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    base, *marks = list(unicodedata.normalize("NFKD", character))
    if base == character or not all(mark in _ACCENTS for mark in marks):
        return f"{{[}}U+{ord(character):04X}]"  # The default fonts lack it.
    written = _character(base)
    for mark in marks:
        written = f"\\{_ACCENTS[mark]}{{{written}}}"
    return written


def _text(value: str, bold: bool = False) -> str:
    parts = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", value))  # -- would be a dash.
    escaped = "{}".join("".join(map(_character, part)) for part in parts)
    escaped = re.sub(r"^-(?=\d)", "$-$", escaped)
    return rf"\textbf{{{escaped}}}" if bold else escaped


def _table(table: Table) -> str:
    head, groups = [], column_groups(table)
    if groups:
        ends = itertools.accumulate(span for _, span in groups)
        head = [
            " & ".join(rf"\multicolumn{{{n}}}{{c}}{{{_text(name)}}}" for name, n in groups)
            + r" \\",
            "".join(
                rf"\cmidrule(lr){{{end - span + 1}-{end}}}"
                for (name, span), end in zip(groups, ends, strict=True)
                if name
            ),
        ]
    alignment = ("l" * table.text_columns).ljust(len(table.columns), "r")
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_text(table.title)}. {_text(table.note)}}}",
        r"\footnotesize",
        r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *head,
        " & ".join(_text(label) for _, label in table.columns) + r" \\",
        r"\midrule",
        *(" & ".join(_text(cell.text, cell.bold) for cell in row) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _figure(figure: Figure) -> str:
    lines = [
        r"\begin{figure*}",
        r"\centering",
        rf"\includegraphics[width=\textwidth,height=.8\textheight,keepaspectratio]{{{figure.name}}}",
        rf"\caption{{{_text(figure.caption)}}}",
        r"\end{figure*}",
    ]
    return "\n".join(lines) + "\n"


def latex(item: Item) -> str:
    """A float that needs the packages booktabs and graphicx, or for a note a paragraph."""
    if isinstance(item, Table):
        return _table(item)
    if isinstance(item, Figure):
        return _figure(item)
    return f"\\paragraph{{{_text(item.title)}.}} {_text(item.text)}\n"


def latex_document(files: Iterable[str]) -> str:
    """A document with a page for each of the files, which are named without their ending."""
    preamble = [
        r"\documentclass{article}",
        r"\usepackage[margin=15mm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\usepackage[labelformat=empty]{caption}",
    ]
    inputs = [rf"\input{{{file}}}\clearpage" for file in files]
    return "\n".join([*preamble, r"\begin{document}", *inputs, r"\end{document}", ""])
