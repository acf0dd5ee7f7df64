"""This step builds the table of accounts with signs of spam."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.months import MonthCache
from delicious_assets.mining.spam import find_spam
from delicious_assets.mining.spam.settings import SpamSettings


def every_flag_has_a_sign(spam_accounts: Query) -> Rows:
    """An account is flagged exactly when it has a sign of spam, and every row gives its reason."""
    return sql("FROM t WHERE is_flagged <> (len(signs) > 0) OR reason = ''", t=spam_accounts)


@table_asset(group="spam_and_rings/spam", checks=[every_flag_has_a_sign], is_live=True)
def spam_accounts(
    posts: Query, titles: Query, messages: Query, settings: SpamSettings, cache: MonthCache
) -> Tables:
    """Build the table of accounts that show a sign of spam or have a flood of posts."""
    return tables_of(
        find_spam(posts, titles, messages, cache=cache, settings=settings), spam_accounts="accounts"
    )
