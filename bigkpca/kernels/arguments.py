"""Writing a kernel's arguments as the text that `parse_kernel` reads."""

import json
from dataclasses import MISSING, fields
from typing import Any


def literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)


def written_arguments(kernel: Any) -> str:
    """Write the arguments that differ from their defaults: required ones and n by position, and the rest by name."""
    return ", ".join(
        ("" if field.default is MISSING or field.name == "n" else f"{field.name}=") + literal(value)
        for field in fields(kernel)
        if (value := getattr(kernel, field.name)) != field.default
    )
