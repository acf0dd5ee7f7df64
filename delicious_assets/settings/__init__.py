"""Defines the base class of every settings section. `model` assembles the sections of `study.toml`."""

import ast
import inspect
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from delicious_assets.errors import InputError, did_you_mean

T = TypeVar("T")
ADVANCED = "advanced"
Advanced = Annotated[T, ADVANCED]
"""Marks a setting that few people need, such as a sampling cap. Lists show it only on request."""


class Section(BaseModel):
    """Represents one table of `study.toml`. The docstring under a field is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """Return a copy with `options` applied. Raise InputError for an unknown key or an invalid value."""
        known = type(self).model_fields
        for key in sorted(options.keys() - known.keys()):
            hint = did_you_mean(key, known) or f"The options are {', '.join(known)}."
            raise InputError(f"There is no option {key}. {hint}")
        try:
            return self.model_validate(dict(self) | dict(options))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise InputError(f"{'.'.join(map(str, error['loc']))}: {error['msg']}") from None


def field_docstrings(section: type[BaseModel]) -> dict[str, str]:
    """Return the docstring under each field of a section, its base classes included.

    Pydantic can collect these, but does so on import, which makes every command about a tenth slower.
    """
    docstrings = {}
    for kind in reversed(section.__mro__):
        # The full model is made at run time, so no module holds its source.
        if issubclass(kind, Section) and hasattr(inspect.getmodule(kind), kind.__name__):
            (definition,) = ast.parse(inspect.getsource(kind)).body
            for statements in pairwise(ast.iter_child_nodes(definition)):
                match statements:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        docstrings[name] = inspect.cleandoc(text)
    return docstrings
