"""These steps find the messages whose texts are copies, and list those texts."""

from delicious_assets.build import table_asset
from delicious_assets.compute.engine import Query, Rows
from delicious_assets.mining.copies import find_text_copies, list_copied_texts


@table_asset(group="spam_and_rings/copies", is_live=True)
def text_copies(messages: Query) -> Rows:
    """Build the table of messages whose text another account also posted."""
    return find_text_copies(messages)


@table_asset(group="spam_and_rings/copies", is_live=True)
def copied_texts(messages: Query, text_copies: Query) -> Rows:
    """Build the list of texts that several accounts posted."""
    return list_copied_texts(messages, text_copies)
