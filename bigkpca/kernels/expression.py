"""Reading a kernel from its text. The text is parsed, never evaluated."""

import ast
import inspect
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from bigkpca.errors import UserError, suggest
from bigkpca.kernels.algebra import Kernel, Normalized, as_kernel
from bigkpca.kernels.columns import Bundle, Column
from bigkpca.kernels.grams import Ngram, Prefix, Suffix
from bigkpca.kernels.views import On, Skeleton

KERNELS: dict[str, type[Kernel]] = {
    kernel.name: kernel for kernel in (Ngram, Prefix, Suffix, Column, Bundle, Normalized, Skeleton, On)
}
_OPERATORS: dict[type, Callable[[Any, Any], Kernel]] = {
    ast.Add: operator.add,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
}
_LONGEST_TEXT = 4000


class ExpressionError(UserError):
    def __init__(self, message: str, position: int) -> None:
        super().__init__(message, position)

    def __str__(self) -> str:
        return f"at character {self.args[1]} of the kernel: {self.args[0]}"


@lru_cache
def parse_kernel(text: str) -> Kernel:
    if len(text) > _LONGEST_TEXT:
        raise UserError(f"a kernel may have {_LONGEST_TEXT} characters at most")
    line = text.replace("\n", " ").strip()
    try:
        return as_kernel(_value(ast.parse(line, mode="eval").body, line))
    except SyntaxError as error:
        raise ExpressionError(error.msg, error.offset or len(line)) from None
    except RecursionError:
        raise UserError("the kernel is nested too deeply") from None


def _value(node: ast.expr, line: str) -> Any:
    try:
        match node:
            case ast.Constant(value=int() | float() | str() as constant):
                return constant
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](as_kernel(_value(left, line)), _value(right, line))
            case ast.Call(ast.Name(name), arguments, keywords):
                named = {str(keyword.arg): _value(keyword.value, line) for keyword in keywords}
                return _call(name, [_value(argument, line) for argument in arguments], named)
            case ast.Name(name):
                raise UserError(f'"{name}" needs parentheses if it is a kernel, or quotes if it is a column')
        raise UserError(f'"{ast.unparse(node)}" is not allowed. Combine kernels and positive numbers by +, * and **.')
    except ExpressionError:
        raise
    except UserError as error:
        raise ExpressionError(str(error), len(line.encode()[: node.col_offset].decode()) + 1) from None


def _call(name: str, arguments: list[Any], named: dict[str, Any]) -> Kernel:
    if name not in KERNELS:
        raise UserError(f'unknown kernel "{name}". {suggest(name, KERNELS)}')
    signature = inspect.signature(KERNELS[name])
    try:
        bound = signature.bind(*arguments, **named)
    except TypeError as error:
        raise UserError(f"{name}({', '.join(signature.parameters)}): {error}") from None
    for parameter, value in bound.arguments.items():
        if (signature.parameters[parameter].annotation is Kernel) != isinstance(value, Kernel):
            raise UserError(f"{name}: `{parameter}` {'cannot' if isinstance(value, Kernel) else 'must'} be a kernel")
    return KERNELS[name](*arguments, **named)
