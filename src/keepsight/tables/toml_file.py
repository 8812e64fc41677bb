"""Reading a TOML file that a person wrote into a Pydantic model, with a one-line error for any mistake."""

import json
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from keepsight import limits
from keepsight.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, model: type[Model], version: int = 1) -> Model:
    """Read and validate a file. One whose `format_version` is above `version` is refused."""
    try:
        if path.stat().st_size > limits.SETTINGS_BYTES:
            raise InputError(
                f"{path} is above the limit of {limits.SETTINGS_BYTES >> 20} MB: check that it is the right file"
            )
        data = path.read_bytes()
        values = tomllib.loads(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML ({error}): correct that line") from None
    if isinstance(found := values.get("format_version"), int) and found > version:
        raise InputError(f"{path} has format {found}, from a newer keepsight: upgrade to open it")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None


def first_problem(error: ValidationError) -> str:
    """Where the first mistake is, such as `gains.kp, item 2`, and what is wrong there."""
    problem = error.errors()[0]
    where = "".join(f", item {part + 1}" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{where[1:]} is not a setting: check its spelling, or remove it"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{where[1:]}{where and ': '}{message[0].lower()}{message[1:]}"
