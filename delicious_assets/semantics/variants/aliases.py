"""This module turns tag variants into the setting `tags.aliases`."""

import json
import re
from collections.abc import Mapping

import polars as pl


def add_variant_aliases(existing: Mapping[str, str], variants: pl.DataFrame) -> dict[str, str]:
    """Return the existing aliases, plus one from each variant to its main tag.

    Aliases do not chain, so an existing alias that led to a variant now leads to that variant's main tag.
    """
    main_tags = dict(variants.sort("tag", "variant").select("variant", "tag").rows())
    aliases = {tag: main_tags.get(target, target) for tag, target in existing.items()}
    return aliases | {variant: tag for variant, tag in main_tags.items() if variant not in aliases}


def aliases_as_toml(aliases: Mapping[str, str]) -> str:
    """Format the aliases as the `[tags.aliases]` table of study.toml."""
    return "\n".join(
        ["[tags.aliases]", *(f"{_toml_string(a)} = {_toml_string(b)}" for a, b in aliases.items())]
    )


def _toml_string(text: str) -> str:
    """Quote text as a TOML string.

    JSON's escapes are valid in TOML. DEL and the C1 controls are escaped too, so that a tag cannot send
    commands to the terminal.
    """
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", escaped)
