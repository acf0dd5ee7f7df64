"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from delicious_assets import synthetic
from delicious_assets.cli import main
from delicious_assets_tests.studies import copy_study, delicious, new_study, posts_csv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [re.sub(rf"^{indent}", "", text, flags=re.MULTILINE) for indent, text in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if re.match(r"(\.venv/bin/)?delicious ", line)
    ]


@pytest.fixture
def beside_the_demo(built, tmp_path, monkeypatch):
    """A small synthetic study stands in for the demo."""
    monkeypatch.chdir(tmp_path)
    small = synthetic.community(users=150, months=36)
    monkeypatch.setattr(synthetic, "community", lambda **_: small)
    small.write(Path("exports"))
    copy_study(built, Path("data/demo"))


@pytest.mark.parametrize("name", ["tables", "settings"])
def test_a_generated_page_is_current(name):
    assert (ROOT / "docs" / f"{name}.md").read_text() == delicious(name, "--all").stdout, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_commands_parse(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("paper.zip").touch()  # An earlier command of the researcher's guide writes it.
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for name, *arguments in commands(page):
        main.commands[name].make_context(name, arguments, click.Context(main))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.stem != "architecture"],
    ids=lambda p: p.name,
)
def test_python_examples_run(page, beside_the_demo):
    for example in blocks(page, "python"):
        exec(compile(example, str(page), "exec"), {})


def test_the_tutorial_runs(beside_the_demo):
    page = ROOT / "docs" / "tutorial.md"
    Path("club.csv").write_text(blocks(page, "csv")[0])
    for command in commands(page):
        if command[0] not in ("fetch", "explore"):
            result = delicious(*command)
            assert result.exit_code == 0, (command, result.stderr)
    assert Path("data/demo/exports/tag_popularity.csv").exists()


@pytest.mark.slow
def test_the_worked_analysis_is_one_new_folder_and_runs_from_a_wheel(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT / "delicious_assets", source / "delicious_assets", ignore=shutil.ignore_patterns("__py*")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    (source / "delicious_assets" / "mining" / "loyalty").mkdir()
    for example in blocks(ROOT / "docs" / "architecture.md", "python"):
        with (source / "delicious_assets" / example.split()[1]).open("x") as file:
            file.write(example)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
    shutil.unpack_archive(next(source.glob("dist/*.whl")), tmp_path, "zip")

    def installed(*arguments):
        command = [sys.executable, "-c", "from delicious_assets.cli import main; main()", *arguments]
        return subprocess.check_output([*command, "--study", "club"], cwd=tmp_path, text=True)

    posts = [
        (f"u{n}", f"{month}{b}", [], f"2008-0{month}-10")
        for n in range(5)
        for month in range(1, n + 2)
        for b in "xy"
    ]
    new_study(tmp_path / "club", {"posts.csv": posts_csv([*posts, ("u0", "z", [], "2008-09-10")])})
    installed("run", "--set", "loyalty.min_posts=2")
    assert "The longest stay is 5 months." in installed("query", "FROM report", "--format", "csv")
    assert installed("query", "FROM user_loyalty", "--format", "csv").split()[-1] == "u0,1"
    assert "months_are_positive" in (tmp_path / "club/tables/user_loyalty/manifest.json").read_text()
    assert '<figure id="stays">' in (tmp_path / "club/report.html").read_text()
    assert '"loyalty": [{"months": 5}]' in installed("user", "u4", "--json")
    assert (tmp_path / "delicious_assets/explorer/static/explorer.css").exists()
    assert "Active months" in installed("export", "stays", "-o", "-")
