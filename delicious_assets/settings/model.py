"""Assembles and validates the model of all settings: the study's own, and each analysis's section."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, Field, ValidationError, create_model

from delicious_assets import discovery
from delicious_assets.errors import InputError
from delicious_assets.settings import Section
from delicious_assets.settings.follows import FollowSettings
from delicious_assets.settings.reading import ColumnSettings, PostSettings, TagSettings
from delicious_assets.settings.running import (
    ResourceSettings,
    ScheduleSettings,
    SourceSettings,
    StudySettings,
)
from delicious_assets.settings.scope import ScopeSettings

S = TypeVar("S", bound=Section)


class Settings(Section):
    """Holds the content of `study.toml`."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    """This number seeds every random choice."""
    sources: tuple[SourceSettings, ...] = ()
    """Read these files, folders and databases, as well as the files in the inbox."""
    study: StudySettings = StudySettings()
    posts: PostSettings = PostSettings()
    tags: TagSettings = TagSettings()
    columns: ColumnSettings = ColumnSettings()
    scope: ScopeSettings = ScopeSettings()
    follows: FollowSettings = FollowSettings()
    resources: ResourceSettings = ResourceSettings()
    schedule: ScheduleSettings = ScheduleSettings()

    def of(self, section: type[S]) -> S:
        """Return this study's values for the section of the given class."""
        found: S = getattr(self, section_name(section))
        return found


@cache
def full_model() -> type[Settings]:
    """Return a subclass of `Settings` with every section that an analysis declares in its `SETTINGS`."""
    fields: dict[str, Any] = {
        name: (section, section())
        for module in discovery.import_modules("settings")
        for name, section in module.SETTINGS.items()
    }
    return create_model("AllSettings", __base__=Settings, **fields)


def section_name(section: type[Section]) -> str:
    """Return the name that a section class has in `study.toml`."""
    return next(name for name, field in full_model().model_fields.items() if field.annotation is section)


def validate(values: Mapping[str, Any], where: str) -> Settings:
    """Parse raw values into settings, or raise an InputError that names `where` and the first wrong one."""
    try:
        return full_model().model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    name = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] != "extra_forbidden":
        raise InputError(f"{where}: {name}: {error['msg'].removeprefix('Value error, ')}")
    if isinstance(error["input"], Mapping) and error["input"]:
        name += f".{next(iter(error['input']))}"
    known = list(setting_names(full_model()))
    same_key = [other for other in known if other.split(".")[-1] == name.split(".")[-1]]
    close = get_close_matches(name, known, n=1, cutoff=0.8) or same_key or get_close_matches(name, known, n=1)
    hint = f"Did you mean {close[0]}?" if close else "`delicious settings` lists them all."
    raise InputError(f"{where}: there is no setting {name}. {hint}")


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """Yield the section classes in a field's type annotation, including those inside a list or a union."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def setting_names(section: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """Yield the dotted name of every field of a section, and of the sections nested in it."""
    for name, field in section.model_fields.items():
        yield prefix + name
        for inner in sections_in(field.annotation):
            yield from setting_names(inner, f"{prefix}{name}.")
