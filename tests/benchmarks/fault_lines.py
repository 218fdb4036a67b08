"""The lines that a tool could reach: the statements of its function and of the helpers that it calls."""

import ast
import functools
import inspect
from pathlib import Path


def statements(tool, root):
    """Map each `(file, line)` of those statements to the `(file, line)` on which the statement starts."""
    owner = type(getattr(tool, "__self__", None))
    found, seen, waiting = {}, set(), [tool]
    while waiting:
        callee = waiting.pop()
        function = inspect.unwrap(callee.__init__ if inspect.isclass(callee) else callee)
        code = getattr(function, "__code__", None)
        if code is None or code in seen or not Path(code.co_filename).is_relative_to(root):
            continue
        seen.add(code)
        definition = _definitions(code.co_filename).get(code.co_firstlineno)
        if definition is None:
            continue
        for line, start in _starts(definition):
            found[code.co_filename, line] = (code.co_filename, start)
        waiting.extend(_helpers(definition, function.__globals__, owner))
    return found


@functools.cache
def _definitions(file):
    """The functions of a file by their first line, which is that of a decorator if they have one."""
    return {
        min(part.lineno for part in (node, *node.decorator_list)): node
        for node in ast.walk(ast.parse(Path(file).read_bytes()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }


def _starts(definition):
    """Yield each line with the start of a statement around it, the innermost statement last."""
    for node in ast.walk(definition):
        if isinstance(node, ast.stmt) and node is not definition and not _is_inert(node):
            yield from ((line, node.lineno) for line in range(node.lineno, node.end_lineno + 1))


def _is_inert(node):
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Global | ast.Nonlocal | ast.Try)


def _helpers(definition, namespace, owner):
    for node in (node for statement in definition.body for node in ast.walk(statement)):
        match node:
            case ast.Name(id=name):
                yield namespace.get(name)
            case ast.Attribute(value=ast.Name(id="self"), attr=name):
                yield getattr(owner, name, None)
            case ast.Attribute(value=ast.Name(id=holder), attr=name):
                yield getattr(namespace.get(holder), name, None)
