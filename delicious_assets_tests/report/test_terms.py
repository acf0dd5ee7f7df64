"""A study of messages speaks of links that were posted, and one of bookmarks of bookmarks that were saved."""

from delicious_assets.views.words import Terms, quoted


def test_a_study_of_bookmarks_keeps_its_words():
    assert Terms()("The most saved bookmarks") == "The most saved bookmarks"


def test_a_study_of_messages_speaks_of_links_that_were_posted():
    assert Terms(True)("Bookmarks that 3 savers saved.") == "Links that 3 posters posted."


def test_names_commands_and_settings_keep_their_words():
    kept = (
        f"{quoted('saved “bookmark” saves')}, `delicious bookmark`, columns.bookmark, saved_at, bookmarking"
    )
    assert Terms(True)(f"{kept} and {quoted('save')}: a bookmark") == f"{kept} and {quoted('save')}: a link"
