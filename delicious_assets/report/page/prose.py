"""Sentences as HTML. Users' text stands in them between curly quotes, and is never changed."""

import re

from markupsafe import Markup, escape

from delicious_assets.views.notes import setting_pattern

_QUOTED = re.compile("(“[^”]*”)")
# Hebrew, Arabic and the other scripts that run leftward: a word, or words with only spaces between.
_LEFTWARD = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]+"
_MARKUP = {
    f"{_LEFTWARD}(?: {_LEFTWARD})*": r"<bdi>\g<0></bdi>",
    r"\b\d{4}-\d\d(?:-\d\d)?\b": r"<time>\g<0></time>",
}


def typeset(text: str) -> Markup:
    """Our own words, with curly apostrophes, raised exponents, and settings and commands as code."""
    parts = _QUOTED.split(text)
    parts[::2] = (part.replace("'", "’") for part in parts[::2])
    return Markup().join(
        kept_apart(part) if place % 2 else _ornate(kept_apart(part)) for place, part in enumerate(parts)
    )


def kept_apart(text: str) -> Markup:
    """Any sentence, such that no name in it can reorder its neighbours, and no date breaks."""
    parts = []
    for place, part in enumerate(_QUOTED.split(text)):
        if place % 2:
            parts.append(Markup("“<bdi>{}</bdi>”").format(part[1:-1]))
            continue
        html = str(escape(part))
        for pattern, tagged in _MARKUP.items():
            html = re.sub(pattern, tagged, html)
        parts.append(Markup(html))
    return Markup().join(parts)


def _ornate(html: Markup) -> Markup:
    raised = re.sub(r"\^[−-]?[\w.]*\w", lambda power: f"<sup>{power[0][1:].replace('-', '−')}</sup>", html)
    code = rf"`([^`<]+)`|({setting_pattern()})"
    return Markup(re.sub(code, lambda found: f"<code>{found[1] or found[2]}</code>", raised))
