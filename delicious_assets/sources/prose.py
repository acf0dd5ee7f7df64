"""Build SQL that finds the hashtags, links and mentions in a message's text."""

from delicious_assets.compute.engine import literal
from delicious_assets.sources.tags import trimmed

_HASH = "[#＃﹟]"
_WORD = r"[\pL\pM\p{Nd}\p{Nl}\p{Pc}]+"
# Unicode lets these stand inside a word (UAX 31): the zero-width joiners of Persian and Sinhala, the middle
# dots of Catalan and Japanese, Hebrew's maqaf, geresh and gershayim, and the Tibetan syllable mark.
_JOINER = r"[\x{200c}\x{200d}\x{b7}\x{30fb}\x{5be}\x{5f3}\x{5f4}\x{f0b}]"
_TAG = f"{_WORD}(?:{_JOINER}+{_WORD})*"
UNSPACED_LETTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
"""This pattern matches a letter of a script that puts no spaces between words."""
# `C#`, `&#x27;` and `page/#top` hold no hashtag.
_RUN_OF_HASHTAGS = rf"(?:^|[^\pL\pN_&/]|{UNSPACED_LETTER})((?:{_HASH}{_TAG})+)"
LINK = r"""(?i:https?://|\bwww\.)(?:[^\s\pZ<>"\[\]()“”«»、。，！？（）「」【】]|\([^\s()]*\))+"""
"""This pattern matches a web address, with any punctuation that follows it."""
MENTION = r"@(\w(?:[\w.-]*\w)?(?:@[\w-]+(?:\.[\w-]+)+)?)"
"""This pattern matches `@name` or `@name@server`, and captures it without the first `@`."""
RETWEET_PREFIX = r"^RT @(\w+):? "
"""Twitter puts this before the copy of the original's text that a retweet holds. It captures the author."""

_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&nbsp;": " "}


def cleaned_text(text: str) -> str:
    """Return SQL for a text with Unix line ends and no white space at either end, or null if it is blank."""
    return f"list_transform([replace({text}, chr(13) || chr(10), chr(10))], lambda t: {trimmed('t')})[1]"


def hashtags(text: str) -> str:
    """Return SQL that lists a text's hashtags without their `#`. A number alone, as in `#1`, is not one."""
    runs = f"regexp_extract_all({_without_links(text)}, '{_RUN_OF_HASHTAGS}', 1)"
    tags = f"flatten(list_transform({runs}, lambda run: string_split_regex(run, '{_HASH}')))"
    return rf"""CASE WHEN regexp_matches({text}, '{_HASH}')
        THEN list_filter({tags}, lambda tag: regexp_matches(tag, '\pL')) END"""


def links(text: str) -> str:
    """Return SQL for the sorted, distinct web addresses in a text. One that was cut short is left out."""
    whole = rf"""list_filter(regexp_extract_all({text}, '{LINK}'),
        lambda link: NOT regexp_matches(link, '(…|[^\s]\.\.\.)$'))"""
    bare = "rtrim(replace(link, '&amp;', '&'), '.,;:!?*''’')"
    address = f"if(lower(left(link, 4)) = 'www.', 'https://', '') || {bare}"
    return f"""CASE WHEN contains({text}, '://') OR contains({text}, 'www.')
        THEN list_sort(list_distinct(list_transform({whole}, lambda link: {address}))) END"""


def mentions(text: str) -> str:
    """Return SQL that lists the accounts which a text mentions, in order. E-mail addresses do not count."""
    return rf"""CASE WHEN contains({text}, '@')
        THEN regexp_extract_all({_without_links(text)}, '(?:^|[^\w@/]){MENTION}', 1) END"""


def html_to_text(html: str) -> str:
    """Return SQL for the text of some HTML, with a line end for each paragraph and line break."""
    lines = rf"regexp_replace({html}, '(?i)<br\s*/?>|</(p|div|li|blockquote)>|<p>', chr(10), 'g')"
    plain = f"regexp_replace({lines}, '</?[A-Za-z][^<>]*>', '', 'g')"
    return unescape_html(rf"regexp_replace({plain}, '\n\n+', chr(10) || chr(10), 'g')")


def unescape_html(text: str) -> str:
    """Return SQL that decodes numeric character references and the common named ones, such as `&amp;`."""
    named = " ".join(f"WHEN '{name}' THEN {literal(value)}" for name, value in _ENTITIES.items())
    numeric = "try(chr(regexp_replace(piece[3:-2], '^[xX]', '0x')::INTEGER))"
    decoded = f"""CASE piece WHEN '&amp;' THEN '&' {named}
        ELSE coalesce(CASE WHEN prefix(piece, '&#') THEN {numeric} END, piece) END"""
    pieces = r"regexp_extract_all(whole, '&#?\w+;|&|[^&]+')"
    return f"""list_transform([{text}], lambda whole: CASE WHEN contains(whole, '&')
        THEN array_to_string(list_transform({pieces}, lambda piece: {decoded}), '') ELSE whole END)[1]"""


def _without_links(text: str) -> str:
    """Return SQL that replaces each web address in a text with a space."""
    return f"regexp_replace({text}, '{LINK}', ' ', 'g')"
