"""Lists and objects that a file keeps as the text of one cell. Any other cell is returned as it is."""

import ast
import json
import re
import warnings
from typing import Any

from harness._tables.sheet import Unusable, plain_value

# The items of a simple list, also as it is typed where quotes turn curly.
_QUOTED = r"""'[^'\\]*+'|"[^"\\]*+"|[“”][^“”]*+[“”]|‘[^‘’]*+’"""
# NumPy leaves out the comma between two items.
_ITEM_END = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\]})]|None|nan)(\s++(?=['"\[{\w]))?""")


def _is_bracketed(cell: Any) -> bool:
    return isinstance(cell, str) and cell[:1] + cell[-1:] in ("[]", "{}")


def from_json(cell: Any) -> Any:
    if _is_bracketed(cell):
        try:
            return plain_value(json.loads(cell))
        except (ValueError, RecursionError):
            if re.fullmatch(rf"\[(?:\s*+(?:{_QUOTED})\s*+[,;]?)++\]", cell):
                return [text[1:-1] for text in re.findall(_QUOTED, cell)]
    return cell


def from_python(cell: Any) -> Any:
    """As pandas saves a list, a dict or an array. Nothing is run."""
    if not _is_bracketed(cell) or not re.search("['\"]", cell):
        return cell
    source = _ITEM_END.sub(lambda end: end[1] + ("," if end[2] else ""), cell)
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes that Python does not know
            value = ast.literal_eval(_WithoutNumPy().visit(ast.parse(source, mode="eval")))
        return plain_value(value) if isinstance(value, list | dict) else cell
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, Unusable):
        return cell


class _WithoutNumPy(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> Any:
        wraps = node.args and re.fullmatch(r"array|list|np\.\w+", ast.unparse(node.func))
        return self.visit(node.args[0]) if wraps else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(None) if node.id == "nan" else node
