"""Options that several commands take together."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

Command = Callable[..., None]


def option_group(group: type[Any], name: str) -> Callable[[Command], Command]:
    """Make a decorator that adds an option for each field of a dataclass, and passes the instance as `name`."""
    options = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in fields(group)
    ]

    def with_options(command: Command) -> Command:
        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]

        @wraps(command)
        def gathered(**arguments: Any) -> None:
            values = group(**{option.name: arguments.pop(option.name) for option in options})
            command(**{name: values}, **arguments)

        gathered.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *options)}
        return gathered

    return with_options
