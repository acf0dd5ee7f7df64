"""A study of messages speaks of links that were posted, and one of bookmarks of bookmarks that were saved."""

from delicious_assets.views.words import Terms, quoted


def test_a_study_of_bookmarks_keeps_its_words():
    assert Terms()("The most saved bookmarks") == "The most saved bookmarks"


def test_a_study_of_messages_speaks_of_links_that_were_posted():
    assert Terms(True)("Bookmarks that 3 savers saved.") == "Links that 3 posters posted."


def test_a_chart_s_axes_change_and_its_data_only_if_they_hold_no_users_text():
    chart = {"title": "saved", "data": [{"savers": "saved"}], "x": {"field": "savers", "title": "Savers"}}
    axis = {"x": {"field": "savers", "title": "Posters"}}
    assert Terms(True).in_chart(chart) == chart | axis
    ours = Terms(True).in_chart(chart, is_all_ours=True)
    assert ours == {"title": "posted", "data": [{"savers": "posted"}]} | axis


def test_names_commands_and_settings_keep_their_words():
    kept = (
        f"{quoted('saved “bookmark” saves')}, `delicious bookmark`, columns.bookmark, saved_at, bookmarking"
    )
    assert Terms(True)(f"{kept} and {quoted('save')}: a bookmark") == f"{kept} and {quoted('save')}: a link"
