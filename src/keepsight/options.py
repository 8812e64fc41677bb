"""Options, declared once: a dataclass's fields are a command's flags and its Python function's keywords.

A field's docstring, of one line, is its help.
Messages are written with flags, and are respelt for a caller from Python.
"""

import functools
import inspect
import re
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, cast, get_args, get_origin

from cyclopts import Parameter

from keepsight.address import refuse_addresses
from keepsight.errors import InputError, KeepsightError, unknown_choice

PYTHON_ONLY = Parameter(parse=False)
"""Marks a field that has no flag, such as a callback."""

Progress = Callable[[str, int, int | None], None]
Place = Annotated[str | Path | None, Parameter(metavar="PATH")]
"""A file or folder that may be left out."""

P = ParamSpec("P")
A = TypeVar("A")
B = TypeVar("B")
R = TypeVar("R")
OptionsT = TypeVar("OptionsT", bound="Options")
Function = TypeVar("Function", bound=Callable[..., Any])

_QUOTED_OR_FLAG = re.compile(r"`[^`]*`|(?<![^\s(])(--[a-z][a-z-]*)(?![\w/]|\.\w)( [\w/,-]*\w)?")
_PLACEHOLDER = re.compile(r"[A-Z]+|\w+(,\w+)+|[\w-]+/[\w-]+")


@typing.dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True)
class Options:
    """A subclass is a frozen dataclass. Groups combine by inheritance, so each `__post_init__` calls its parent's."""

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        dataclass(frozen=True, kw_only=kw_only)(cls)

    def __post_init__(self) -> None:
        for field in fields(self):
            value, members = getattr(self, field.name), _members(field.type)
            is_number = isinstance(value, Real) or (value is None and NoneType in members)
            if not is_number and all(member in (int, float, NoneType) for member in members):
                raise InputError(f"{field.name} must be a number, not {value!r}")
            only_choices = all(get_origin(member) is Literal or member is NoneType for member in members)
            if only_choices and value not in (choices := _choices(field.type)) and (value or NoneType not in members):
                raise unknown_choice(field.name.replace("_", " "), str(value), choices)


class ProgressOptions(Options):
    progress: Annotated[Progress | None, PYTHON_ONLY] = None
    """Called with what is being done, how much is done, and the total if that is known."""


def refuse(*rules: tuple[object, str]) -> None:
    """Raise the message of the first rule whose condition holds."""
    for is_broken, message in rules:
        if is_broken:
            raise InputError(message)


class keywords(Generic[P, OptionsT]):
    """Turns `function(source, options)` into `function(source, **fields)`, as editors and type checkers see it too."""

    def __init__(self, group: Callable[P, OptionsT]) -> None:
        self._group = group

    @typing.overload
    def __call__(self, function: Callable[[A, OptionsT], R]) -> Callable[Concatenate[A, P], R]: ...
    @typing.overload
    def __call__(self, function: Callable[[A, B, OptionsT], R]) -> Callable[Concatenate[A, B, P], R]: ...
    @typing.overload
    def __call__(self, function: Callable[..., R]) -> Callable[..., R]: ...
    def __call__(self, function: Callable[..., Any]) -> Any:
        own, group = inspect.signature(function), inspect.signature(self._group).parameters
        leading = [parameter for name, parameter in own.parameters.items() if name != "options"]
        signature = own.replace(parameters=[*leading, *group.values()])

        @functools.wraps(function)
        def call(*arguments: Any, **given: Any) -> Any:
            if unknown := [name for name in given if name not in signature.parameters]:
                raise unknown_choice(f"argument of {function.__name__}", unknown[0], signature.parameters)
            bound = signature.bind(*arguments, **given)
            chosen = {name: bound.arguments.pop(name) for name in group if name in bound.arguments}
            return function(*bound.args, **bound.kwargs, options=cast(Any, self._group)(**chosen))

        cast(Any, call).__signature__ = signature
        return python_errors(call)


def python_errors(function: Function) -> Function:
    """Have a function's errors name its arguments, where the command's would name flags, and never a URL's secrets."""

    @contextmanager
    def respelt() -> Iterator[None]:
        try:
            yield
        except KeepsightError as error:
            error.with_flags = error.with_flags or str(error)
            error.args = (in_python(error.with_flags, function),)
            raise

    def each(items: Iterator[object]) -> Iterator[object]:
        with respelt():
            yield from items

    @functools.wraps(function)
    def call(*arguments: Any, **given: Any) -> Any:
        names = inspect.signature(function).parameters
        refuse_addresses(dict(zip(names, arguments, strict=False)) | given, takes_streams="self_signed" in names)
        with respelt():
            result = function(*arguments, **given)
        return each(result) if inspect.isgenerator(result) else result

    return cast(Function, call)


def in_python(message: str, function: Callable[..., Any]) -> str:
    """A message with the function's flags as its arguments: `--tracker sort` becomes `tracker="sort"`.

    Whole commands, which stand between backticks, stay as they are.
    """
    parameters = inspect.signature(function).parameters.values()
    by_flag = {flag: parameter for parameter in parameters for flag in _flags(parameter)}

    def respell(found: re.Match[str]) -> str:
        if (parameter := by_flag.get(found[1])) is None:
            return found[0]
        name, after = parameter.name, found[2] or ""
        if bool in _members(parameter.annotation):
            return f"{name}={not found[1].startswith('--no-')}{after}"
        if after[1:] in _choices(parameter.annotation) or _PLACEHOLDER.fullmatch(after[1:]):
            return f'{name}="{after[1:]}"' if after[1:].islower() else f"{name}={after[1:]}"
        return name + after

    return _QUOTED_OR_FLAG.sub(respell, message)


def _flags(parameter: inspect.Parameter) -> list[str]:
    marks = [mark for mark in getattr(parameter.annotation, "__metadata__", ()) if isinstance(mark, Parameter)]
    named = [flag for mark in marks for flag in (*(mark.name or ()), *(mark.negative or ()))]
    return [f"--{parameter.name.replace('_', '-')}", *named]


def _members(annotation: Any) -> list[Any]:
    """The types of a union, without what is annotated to them."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _members(parts[0])
    return (
        [member for part in parts for member in _members(part)] if origin in (typing.Union, UnionType) else [annotation]
    )


def _choices(annotation: Any) -> list[str]:
    return [choice for member in _members(annotation) if get_origin(member) is Literal for choice in get_args(member)]
