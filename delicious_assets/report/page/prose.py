"""Turns sentences into HTML. Users' text stands between curly quotes, and is never changed."""

import re

from markupsafe import Markup, escape

from delicious_assets.views.notes import setting_pattern

_QUOTED = re.compile("(“[^”]*”)")
# This matches a word in Hebrew, Arabic or another right-to-left script.
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]+"
_MARKUP = {
    f"{_RIGHT_TO_LEFT}(?: {_RIGHT_TO_LEFT})*": r"<bdi>\g<0></bdi>",
    r"\b\d{4}-\d\d(?:-\d\d)?\b": r"<time>\g<0></time>",
}


def typeset(text: str) -> Markup:
    """Return a sentence as HTML with curly apostrophes, superscripts, and settings and commands as code.

    Text between curly quotes is users' text, and is only escaped and isolated.
    """
    parts = _QUOTED.split(text)
    parts[::2] = (part.replace("'", "’") for part in parts[::2])
    return Markup().join(
        isolate_names(part) if index % 2 else _mark_up_exponents_and_code(isolate_names(part))
        for index, part in enumerate(parts)
    )


def isolate_names(text: str) -> Markup:
    """Escape a sentence for HTML, with quoted and right-to-left text in <bdi> and dates in <time>.

    That keeps a name from reordering its neighbours, and a date from breaking across lines.
    """
    parts = []
    for index, part in enumerate(_QUOTED.split(text)):
        if index % 2:
            parts.append(Markup("“<bdi>{}</bdi>”").format(part[1:-1]))
            continue
        html = str(escape(part))
        for pattern, tagged in _MARKUP.items():
            html = re.sub(pattern, tagged, html)
        parts.append(Markup(html))
    return Markup().join(parts)


def _mark_up_exponents_and_code(html: Markup) -> Markup:
    """Put exponents in <sup>, and setting keys and text between backticks in <code>."""
    raised = re.sub(r"\^[−-]?[\w.]*\w", lambda power: f"<sup>{power[0][1:].replace('-', '−')}</sup>", html)
    code = rf"`([^`<]+)`|({setting_pattern()})"
    return Markup(re.sub(code, lambda match: f"<code>{match[1] or match[2]}</code>", raised))
