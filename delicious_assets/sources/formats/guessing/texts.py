"""Choose the column that holds a message's text."""

import re

from delicious_assets.sources import prose
from delicious_assets.sources.formats.guessing.choice import Choice
from delicious_assets.sources.tables import contents, roles, values

_ENTITY = re.compile(r"&(amp|lt|gt|quot|#\d+|#x\w+);")
_PIECES = re.compile(r"""\[\s*("|\{\s*")""")
_LONG_FORM = re.compile("extended_tweet|note_tweet")


def has_words(choice: Choice, position: int) -> bool:
    """Tell whether a column may be text, as it does not hold flags, numbers or records."""
    is_other = choice.mostly(position, contents.FLAG, contents.NUMBER, contents.RECORD)
    # Telegram writes a text as a list of pieces. Any other list of records is something else.
    return not is_other and (choice.key(position) == "text" or not choice.mostly(position, contents.RECORDS))


def longest_first(choice: Choice, positions: list[int]) -> list[int]:
    """Put first the fields of a long tweet's full form, since its ordinary fields are cut short."""
    return sorted(positions, key=lambda position: not _LONG_FORM.search(choice.table.names[position]))


def choose_text(choice: Choice) -> None:
    """Choose the columns of text, of which the first with a value counts, and say how to make it plain."""
    table = choice.table
    if "text" not in choice.roles:
        ranks = {at: rank for at, rank in choice.candidates("text").items() if has_words(choice, at)}
        # `status` and `post` may as well hold one word of a fixed set.
        ranks = {
            at: rank
            for at, rank in ranks.items()
            if choice.key(at) not in ("status", "post")
            or table.fraction(at, lambda cell: cell.count(" ") > 1) > 0.5
        }
        filled = [rank.tier for at, rank in ranks.items() if any(table.sample[at])]
        tier = min(filled or [rank.tier for rank in ranks.values()], default=0)
        best = longest_first(choice, [at for at, rank in ranks.items() if rank.tier <= tier])
        if not filled:  # TikTok's and Facebook's tools may call a post's text its title.
            best += [
                at for at in choice.candidates("title") if table.fraction(at, contents.HASHTAG.search) > 0.3
            ]
        if not best:
            return
        choice.roles["text"] = [*sorted(best, key=lambda at: not (filled or any(table.sample[at])))]
    positions = [position for position in choice.roles["text"] if position is not None]
    plain = [_plain_text(choice, at, f"${number}") for number, at in enumerate(positions, 1)]
    choice.templates["text"] = f"coalesce({', '.join(plain)})"


def links_of_html(choice: Choice) -> str | None:
    """Return the template for the links in a text that is HTML, or None if the text is plain."""
    position = choice.position("text")
    if position is None or not _is_html(choice, position):
        return None
    return (
        f"coalesce({values.links_in_html('$1')}, to_json({prose.links(prose.html_to_text('$1'))})::VARCHAR)"
    )


def is_text_of_messages(choice: Choice) -> bool:
    """Tell whether the chosen text is what users posted, and not a note, a saved page or a profile."""
    text, link = choice.position("text") or 0, choice.position("bookmark")
    has_one_link = link not in (None, text) and not choice.means(link or 0, roles.LINK_LISTS)
    if (rank := choice.candidates("text").get(text)) and rank.tier == 0:
        is_saved_page = has_one_link and "user" not in choice.roles and choice.means(text, "(content|body).*")
        return not is_saved_page
    if choice.key(text) == "description":
        message = choice.position("message")
        has_post_id = message is not None and choice.key(message) not in ("id", "idstr", "pk")
        if not (has_post_id or choice.roles.keys() & {"title", "tags"}):
            return False
    return are_comments(choice) or ("user" in choice.roles and not has_one_link)


def are_comments(choice: Choice) -> bool:
    """Tell whether the rows are comments, as both their text and their id are named."""
    has_id = any(choice.key(position) in ("commentid", "cid") for position in choice.free)
    return has_id and choice.key(choice.position("text") or 0).startswith("comment")


def _is_html(choice: Choice, position: int) -> bool:
    """Tell whether a column holds HTML, and not text that quotes some now and then."""
    is_named = choice.means(position, "cooked|textdisplay|.*html|.*rendered")
    return is_named or choice.table.fraction(position, contents.HTML.search) > 0.3


def _plain_text(choice: Choice, position: int, cell: str) -> str:
    """Return SQL that turns a cell of this column into plain text, or null if it is empty."""
    table = choice.table
    if _is_html(choice, position):
        cell = prose.html_to_text(cell)
    elif table.fraction(position, _ENTITY.search) and not table.settings.text:
        cell = prose.unescape_html(cell)
    elif table.saved_as.startswith("JSON") or table.fraction(position, _PIECES.match):
        cell = values.join_pieces(cell)
    return f"nullif({cell}, '')"
