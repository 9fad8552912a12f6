"""Checking a class's arguments against its annotations, with pydantic."""

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError

from hmer_pll.core.errors import InputError, suggestion

Count = Annotated[int, Field(gt=0)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
ShareBelowOne = Annotated[float, Field(ge=0, lt=1)]
FirstAndLast = Annotated[Sequence[Share], Field(min_length=2, max_length=2)]
Momentum = FirstAndLast | Literal["auto"]  # of soft targets; `auto` suits the run's length

_RULES = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


def check_settings(cls: Any, settings: Mapping[str, Any], prefix: str) -> None:
    """Refuse a configuration's value that has no parameter, or not exactly its type."""
    parameters = inspect.signature(cls).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for name, value in settings.items():
        if name in parameters:
            if "'_target_'" not in repr(value):  # a node is not built yet
                _check(f"{prefix}{name}", value, parameters[name].annotation, strict=True)
        elif not takes_any:
            raise InputError(
                f"{cls.__name__} has no setting {prefix}{name}.{suggestion(name, parameters)}\n"
                f"It takes {', '.join(parameters)}."
            )


def check_ranges(cls: type, arguments: Mapping[str, Any]) -> None:
    """Refuse Python arguments out of range. A tuple may stand for a list, NumPy's for a float."""
    for name, parameter in inspect.signature(cls).parameters.items():
        if name in arguments and re.search("Annotated|Literal", str(parameter.annotation)):
            _check(name, arguments[name], parameter.annotation, strict=False)


def path_arguments(cls: Any) -> set[str]:
    parameters = inspect.signature(cls).parameters.values()
    return {p.name for p in parameters if Path in (p.annotation, *get_args(p.annotation))}


def _check(setting: str, value: Any, annotation: Any, strict: bool) -> None:
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(list[annotation], config=_RULES)
        if strict:  # as JSON, in which text is a path and a list is a tuple
            adapter.validate_json(json.dumps([value], default=str), strict=True)
        else:
            adapter.validate_python([value])
    except PydanticUserError:  # a type that pydantic cannot judge is left to the class itself
        return
    except ValidationError as error:
        kept = (found for found in error.errors() if found["type"] != "needs_python_object")
        if wishes := dict.fromkeys(found["msg"].partition("should ")[2] for found in kept):
            raise InputError(f"{setting} is {value!r}; it should {' or '.join(wishes)}.") from None
