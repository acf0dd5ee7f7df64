"""This module turns tag variants into the setting `tags.aliases`."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl


def add_variant_aliases(existing: Mapping[str, str], variants: pl.DataFrame) -> dict[str, str]:
    """Return the existing aliases, plus one from each variant to its main tag.

    Aliases do not chain, so an existing alias that led to a variant now leads to that variant's main tag.
    """
    main_tags = dict(variants.sort("tag", "variant").select("variant", "tag").rows())
    aliases = {tag: main_tags.get(target, target) for tag, target in existing.items()}
    return aliases | {variant: tag for variant, tag in main_tags.items() if variant not in aliases}


def unconfirmed_pairs(look_alikes: pl.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of `tag_look_alikes` that use did not confirm, with the most used first."""
    pairs = look_alikes.filter(~pl.col("is_variant")).sort(
        "variant_users", "variant", descending=[True, False]
    )
    return pairs.select("variant", "tag", "variant_users", "users", "similarity").to_dicts()


def aliases_as_toml(aliases: Mapping[str, str], unconfirmed: Sequence[Mapping[str, Any]] = ()) -> str:
    """Format the aliases as the `[tags.aliases]` table of study.toml, and unconfirmed pairs as comments."""
    lines = ["[tags.aliases]", *(_toml_entry(variant, tag) for variant, tag in aliases.items())]
    if unconfirmed:
        lines += [
            "",
            "# These look alike, but their use does not confirm it. To merge a pair, remove its first #.",
        ]
    lines += [
        f"# {_toml_entry(pair['variant'], pair['tag'])}  # users: {pair['variant_users']:,} and "
        f"{pair['users']:,}; similarity in use: {pair['similarity']:.2f}"
        for pair in unconfirmed
    ]
    return "\n".join(lines)


def _toml_entry(variant: str, tag: str) -> str:
    """Format one alias as a line of TOML."""
    return f"{_toml_string(variant)} = {_toml_string(tag)}"


def _toml_string(text: str) -> str:
    """Quote text as a TOML string.

    JSON's escapes are valid in TOML. DEL and the C1 controls are escaped too, so that a tag cannot send
    commands to the terminal.
    """
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", escaped)
