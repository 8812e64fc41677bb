"""Results: typed for editors and for Pydantic, and equal to the JSON that the commands print."""

import json
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, dataclass_transform

Json = dict[str, Any]
"""An object of JSON whose keys the user's data or another tool's format decides."""


def optional() -> Any:
    """A field that is None by default, and is then left out of the keys."""
    return field(default=None, kw_only=True, metadata={"optional": True})


def _key(name: str) -> str:
    return name.removesuffix("_")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True, eq=False)
class Record(Json):
    """A subclass is a frozen dataclass, and also the dict of its fields: `result.frames` or `result["frames"]`.

    A field whose key is a word of Python ends in an underscore: `class_` has the key "class".
    """

    __pydantic_config__: ClassVar[Json] = {"alias_generator": _key}
    _keys: ClassVar[list[tuple[str, str, bool]]] = []
    """Each field's name and key, and whether it is left out when None."""

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        dataclass(frozen=True, eq=False, kw_only=kw_only)(cls)
        cls._keys = [(each.name, _key(each.name), "optional" in each.metadata) for each in fields(cls)]

    def __post_init__(self) -> None:
        values = vars(self)
        self.update({key: values[name] for name, key, absent in self._keys if not absent or values[name] is not None})

    def to_dict(self) -> Json:
        """Plain dicts and lists, as `--json` prints them."""
        return json.loads(to_json(self))


def to_json(value: object, indent: int | None = None) -> str:
    """Strict JSON, from values that may hold paths, NumPy numbers and NaN, which becomes null."""
    loose = json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=indent)
