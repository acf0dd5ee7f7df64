"""Explain in one error everything that keeps a table from being read, with one command that settles it."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from delicious_assets.errors import InputError
from delicious_assets.sources.formats import ambiguity, privacy, requirements
from delicious_assets.sources.formats.ambiguity import OPEN, Doubt
from delicious_assets.sources.formats.columns import Columns
from delicious_assets.sources.formats.guessing.times import OTHER_TIME_WORDS
from delicious_assets.sources.tables import contents
from delicious_assets.sources.tables.names import format_names, words
from delicious_assets.sources.tables.table import SourceTable

# A column is never offered for a role if a word of its name shows that it holds something else.
_OTHER_WORDS = {
    "user": re.compile(
        r"id|lang\w*|source|sentiment|label|class|target|topic|categor\w+|type|kind|status|state|country|city"
        r"|location|place|region|gender|score|rating|count|num|number|\w*likes?|views|shares|replies|retweets"
        r"|comments|is|favou?rites|device|followers|index|unnamed|title|subject|subreddit|group|folder|platform|query|keyword|\w*tags?|to"
    ),
    "bookmark": requirements.NOT_A_BOOKMARK,
    "text": re.compile(r"user|author|account|profile|bio|location|name|quoted?|parent|translat\w+"),
    "time": OTHER_TIME_WORDS,
}
_PERSON = re.compile(r"user|author|name|nick\w*|by|who|\w+(er|or)|account|member|person")
_DAY_OR_MONTH = re.compile(r"(0?\d|1[0-2])[-/](0?\d|1[0-2])[-/]\d\d")
_OTHER_WAYS = {
    "user": "If all rows are one person's, give columns.user_name=NAME instead of columns.user",
    "bookmark": "If the rows are messages, give columns.text or their ids in columns.message instead of "
    "columns.bookmark",
}


def explain(columns: Columns, cause: str | None = None) -> InputError:
    """Return the error for a table whose roles are missing or in doubt.

    A column is put in the command only if it is the one column whose name and cells suit its role. The
    table is then judged as if that advice had been taken, so that no second refusal follows.
    """
    table, missing = columns.table, requirements.missing_roles(columns)
    if cause and not missing:  # Ids alone do not show whether the rows are messages.
        missing = ["bookmark"]
    offers = _offer_columns(columns, missing)
    answers = {role: table.names[found[0]] if len(found) == 1 else OPEN for role, found in offers.items()}
    answers |= {
        role: OPEN for role, found in offers.items() if found and not _is_sure(columns, role, found[0])
    }
    advised = _with_settings(columns, {role: name for role, name in answers.items() if name != OPEN})
    doubts = [*ambiguity.find_doubts(advised), *_audience_doubts(advised), *_date_doubts(advised)]
    sentences = [f"{doubt.problem}. {doubt.advice}" for doubt in doubts]
    if missing:
        lacks = f"{', '.join(f'no {role} column' for role in missing)} among {format_names(table.names)}"
        sentences.insert(0, ": ".join(filter(None, [cause, lacks])))
        sentences += _advice_on_open_roles(advised, offers, answers)
    else:
        sentences += [f"Its columns are {format_names(table.names)}"]
    for doubt in doubts:
        answers = {**doubt.settings, **answers}
    if answers:
        is_whole = not {OPEN, "FORMAT", "NAME@SERVER"} & set(answers.values())
        check = "If these choices are right" if is_whole else "With the words in capitals filled in"
        sentences.append(f"{check}, run: {_command(table, answers)}")
    return InputError(" ".join(". ".join(sentences).splitlines()))


def _offer_columns(columns: Columns, missing: list[str]) -> dict[str, list[int]]:
    """Map each missing role to the unused columns that may fill it. A text may stand in for the bookmark."""
    table = columns.table
    unused = [at for at in columns.unknown_positions() if any(table.sample[at])]

    def suiting(role: str, test: Callable[[str], object]) -> list[int]:
        """Return the columns whose cells pass a test and whose names do not rule the role out."""
        return [
            position
            for position in unused
            if table.fraction(position, test) >= 0.8 and not _is_ruled_out(table.names[position], role)
        ]

    times = suiting("time", contents.is_time)
    if times and all(contents.are_same_times(table.sample[times[0]], table.sample[at]) for at in times):
        times = [max(times, key=lambda position: table.fraction(position, contents.is_absolute))]
    users = [at for at in suiting("user", _may_be_name) if all(table.sample[at][:20])]
    people = [at for at in users if any(map(_PERSON.fullmatch, words(table.names[at])))]
    offers = {"user": people or users, "time": times}
    addresses = suiting("bookmark", contents.ADDRESS.match)
    if texts := suiting("text", lambda cell: cell.count(" ") >= 2 and _may_be_text(cell)):
        offers["text"] = texts
    if addresses or not texts:
        offers["bookmark"] = addresses or [at for at in suiting("bookmark", _may_be_name) if at not in people]
    has_content = columns.roles.keys() & {"bookmark", "text"} or (
        "bookmark" in missing and "bookmark" in offers
    )
    wanted = [*missing, *(["text"] if missing and not has_content else [])]
    return {
        role: offers[role]
        for role in ("user", "bookmark", "text", "time")
        if role in wanted and role in offers
    }


def _is_ruled_out(name: str, role: str) -> bool:
    """Tell whether a column's name shows that it holds something other than a role."""
    found = words(name)
    if role == "user" and len(found) > 1 and found[-1] == "id":  # `reviewer_id` may be a user, `song_id` not.
        return not any(map(_PERSON.fullmatch, found))
    return any(map(_OTHER_WORDS[role].fullmatch, found))


def _may_be_name(cell: str) -> bool:
    """Tell whether a cell is short, and is no time, address, flag, fraction, list or record."""
    is_other = (
        contents.is_time(cell) or contents.FLAG.match(cell) or re.match(r"[\[{#/]|.*://|-?\d+\.\d", cell)
    )
    return len(cell) <= 64 and cell.count(" ") <= 2 and not is_other


def _may_be_text(cell: str) -> bool:
    """Tell whether a cell is no time, list or record."""
    return not (contents.is_time(cell) or cell.startswith(("[", "{")))


def _is_sure(columns: Columns, role: str, position: int) -> bool:
    """Tell whether the one column that may fill a role also shows that it does.

    A user is named as people are, or has too many values to be a category. A bookmark is an address, and no
    text stands beside it whose own address it might be.
    """
    table = columns.table
    if role == "user":
        is_named = any(map(_PERSON.fullmatch, words(table.names[position])))
        return is_named or (
            len(set(table.sample[position])) > 20 and table.fraction(position, contents.NUMBER.match) < 1
        )
    if role == "bookmark":
        has_text = any(
            table.fraction(at, contents.HASHTAG.search) > 0.2 for at in columns.unknown_positions()
        )
        return table.fraction(position, contents.ADDRESS.match) >= 0.8 and not has_text
    return True


def _with_settings(columns: Columns, answers: Mapping[str, str]) -> Columns:
    """Return the columns as they would be assigned with these further settings."""
    table = columns.table
    options = table.file.options.model_copy(update={"columns": table.settings.model_copy(update=answers)})
    advised = replace(table, file=replace(table.file, options=options))
    found = Columns.assign(advised, columns.layout, columns.kind)
    return requirements.without_article_author(found) if found else columns


def _audience_doubts(columns: Columns) -> list[Doubt]:
    """Return any doubt about who may see the rows, reading the table only if some column may say so."""
    positions = privacy.possible_audiences(columns)
    return privacy.unknown_audiences(columns, columns.table.read(positions)) if positions else []


def _date_doubts(columns: Columns) -> list[Doubt]:
    """Return a doubt if none of the first dates shows whether the day or the month comes first."""
    table = columns.table
    if "time" not in columns.roles or table.settings.date_format or columns.templates.get("time"):
        return []
    if table.fraction(columns.position("time"), _DAY_OR_MONTH.match) < 1:
        return []
    problem = f"the first dates in {columns.name('time')} may have the day or the month first"
    return [Doubt(problem, "The FORMAT is %d/%m/%Y or %m/%d/%Y", {"date_format": "FORMAT"})]


def _advice_on_open_roles(
    advised: Columns, offers: Mapping[str, list[int]], answers: Mapping[str, str]
) -> list[str]:
    """Return sentences that list the columns which may fill each open role, and the other ways out."""
    names, sentences = advised.table.names, []
    for role, found in offers.items():
        if answers[role] == OPEN and found:
            sentences.append(
                f"The {role} may be in {format_names([*dict.fromkeys(names[at] for at in found)])}"
            )
        if role in _OTHER_WAYS and answers[role] == OPEN:
            sentences.append(_OTHER_WAYS[role])
    others = [
        at for at in advised.unknown_positions() if advised.table.fraction(at, contents.NUMBER.match) < 1
    ]
    if others and not advised.roles.keys() & {"tag", "tags", "text"}:
        sentences.append("If a column has tags, name it too with columns.tags")
    if names[0] == "1":
        sentences.append("For follows, give columns.fan and columns.followed instead")
    return sentences


def _command(table: SourceTable, answers: Mapping[str, str]) -> str:
    """Return the command that reads a table's source with its present settings and these further ones."""
    given = table.settings.model_dump(exclude_defaults=True) | dict(answers)
    origin = table.file.origin
    arguments = ["delicious", "run", *([_shortest(origin)] if origin else [])]
    for name, value in given.items():
        arguments += ["--set", f"columns.{name}={','.join(value) if isinstance(value, tuple) else value}"]
    return shlex.join(arguments)


def _shortest(path: Path) -> str:
    """Return a path from the working folder if it lies there, and otherwise as it is."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
