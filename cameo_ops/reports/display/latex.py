"""Any text as ASCII that pdflatex prints as it stands, with no package."""

import re
import unicodedata

_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#%&_{}"},
    "$": r"$\$$",  # this and the dagger would otherwise come from a font that small installations have only as a bitmap
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # at the start of a row, they would belong to the `\\` before it
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "\N{NO-BREAK SPACE}": "~",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "°": r"$^\circ$",
    "′": "$'$",
    "†": r"$\dagger$",
    "…": r"\dots{}",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "Å": r"\AA{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "µ": r"$\mu$",
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    "Δ": r"$\Delta$",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_SPECIAL = re.compile(r"-(?=-)|[^A-Za-z0-9 .,:;!?()/@=+'-]")


def escaped(text: str) -> str:
    """Make text safe. A character that LaTeX's own fonts lack is written as its code point, as in "[U+4E2D]"."""
    return _SPECIAL.sub(lambda match: _spelt(match[0]), unicodedata.normalize("NFC", text))


def _spelt(character: str) -> str:
    if character == "-":
        return "-{}"  # two hyphens would become a dash
    if character in _SIGNS:
        return _SIGNS[character]
    if character.isspace():
        return " "
    parts = unicodedata.normalize("NFD", character)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return f"{{\\{_ACCENTS[mark]}{{{letter}}}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
