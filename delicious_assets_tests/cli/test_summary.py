"""What a run prints."""

import shlex

import pytest
from rich.cells import cell_len

from delicious_assets.cli.summary import print_summary
from delicious_assets.orchestration.summary import RunSummary
from delicious_assets_tests.browsing import Visitor
from delicious_assets_tests.studies import delicious, new_study, posts_csv

POSTS = posts_csv([("ann", "x", ["a"], "2008-01-10"), ("bob", "x", ["b"], "2008-01-11")])


@pytest.fixture(autouse=True)
def narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def height(text):
    return sum(max(1, -(-cell_len(line) // 80)) for line in text.splitlines())


def next_commands(printed):
    steps = [shlex.split(line, comments=True) for line in printed.partition("\nNext\n")[2].splitlines()]
    return {step[1]: step[1:] for step in steps if step[0] == "delicious"}


def test_a_run_of_many_sources_shows_one_line_of_progress_and_fits_in_40(tmp_path):
    files = {f"{'日本語' * 9}{n}.csv": POSTS.replace("ann", f"u{n}") for n in range(30)}
    study = new_study(
        tmp_path / "s", files | {f"bad{n}.csv": f"user,bookmark,time\n,,{n}\n" for n in range(9)}
    )
    result = delicious("run", "--study", study.folder, "--only", "posts", through_dagster=True)
    progress, *others = result.stderr.splitlines()
    assert (result.exit_code, progress.startswith("Running ")) == (0, True)
    assert others and all(line.startswith("Warning: left out") for line in others)
    assert "more are in the table `sources`" in result.stdout
    assert height(result.output) <= 40


def test_many_warnings_leave_room_for_every_headline(built, capsys):
    notices = [f"Notice {n} says a great deal. " * 5 for n in range(50)]
    summary = RunSummary(is_report_current=True, unreviewed=[{}])
    print_summary(built, summary, notices, as_json=False)
    printed = capsys.readouterr().out
    assert height(printed) <= 37
    assert "Notice 0" in printed and "more warnings" in printed
    for sentence in built.table("report").filter("is_headline")["sentence"]:
        assert sentence in " ".join(printed.split())


def test_what_was_skipped_takes_one_line(degenerate_studies, capsys):
    print_summary(
        degenerate_studies["one_user_no_follows"], RunSummary(is_report_current=True), [], as_json=False
    )
    printed = capsys.readouterr().out
    (line,) = (line for line in printed.splitlines() if "Skipped" in line)
    assert line.startswith("Skipped for lack of data: power laws, ") and line.endswith(" more.")
    assert len(line) <= 80
    assert "cannot show" not in printed


def test_the_first_link_of_a_file_of_messages_was_posted_and_a_bookmark_was_saved(tmp_path):
    messages = "message_id,user,text,time\n1,cy,See https://a.org/1,2008-01-10\n"
    study = new_study(tmp_path / "s", {"posts.csv": POSTS, "messages.csv": messages})
    printed = delicious("run", "--study", study.folder, "--only", "posts").stdout
    assert "ann saved x at" in printed
    assert "cy posted https://a.org/1 at" in printed


def test_a_warning_about_a_study_of_messages_speaks_of_links(tmp_path, capsys):
    messages = "message_id,user,text,time\n1,cy,See https://a.org/1,2008-01-10\n"
    study = new_study(tmp_path / "s", {"messages.csv": messages})
    delicious("run", "--study", study.folder, "--only", "posts")
    summary = RunSummary(warnings=["bookmark_suggestion_scores:suggested_bookmarks_beat_the_most_popular"])
    print_summary(study, summary, [], as_json=False)
    assert "Suggested links are not clearly better" in capsys.readouterr().out


def test_a_run_says_why_rows_were_rejected_and_how_many_posts_it_gained(tmp_path):
    study = new_study(tmp_path / "s", {"posts.csv": POSTS})
    assert "It has" not in delicious("run", "--study", study.folder, "--only", "posts").stdout
    more = [
        ("cy", "x", ["a"], "2008-01-12"),
        ("cy", "y", ["a"], "2008-01-12"),
        ("di", "", ["a"], "2008-01-12"),
    ]
    (study.inbox / "more.csv").write_text(posts_csv(more))
    printed = delicious("run", "--study", study.folder, "--only", "posts").stdout
    assert "It has 4 posts, 2 more." in printed
    assert "rejected: no bookmark (1)" in printed


def test_a_short_terminal_loses_the_encoding_before_the_columns(tmp_path, monkeypatch):
    study = new_study(tmp_path / "s", {"posts.csv": POSTS})
    whole = delicious("run", "--study", study.folder, "--only", "posts").stdout
    monkeypatch.setattr("delicious_assets.cli.summary._LINES", height(whole) - 1)
    short = delicious("run", "--study", study.folder, "--only", "posts").stdout
    assert ["encoding:" in whole, "encoding:" in short, "columns:" in short] == [True, False, True]


def test_a_setting_that_changes_no_finding_is_confirmed(tmp_path):
    study = new_study(tmp_path / "s", {"posts.csv": POSTS})
    assert "Headlines" in delicious("run", "--study", study.folder, "--set", "seed=1").stdout
    printed = delicious("run", "--study", study.folder, "--set", "schedule.cron=0 * * * *").stdout
    assert "The settings are saved. The report has no new finding." in printed


@pytest.mark.parametrize("only", ["posts", "live"])
def test_the_next_steps_of_a_partial_run_work(tmp_path, only):
    study = new_study(tmp_path / "s", {"posts.csv": POSTS})
    printed = delicious("run", "--study", study.folder, "--only", only).stdout
    commands = next_commands(printed)
    assert "report.html" not in printed
    assert "ann" in delicious(*commands["query"]).stdout
    assert "explore" in commands and Visitor(study).get("/").status_code == 200
    if only == "live":
        whole = delicious(*commands["run"]).stdout
        assert "report.html in a browser" in whole and study.report.exists()
        assert "run" not in next_commands(whole)
        assert delicious(*next_commands(whole)["query"]).exit_code == 0
