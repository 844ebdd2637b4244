"""Lists all that a program can rely on, one thing a line: python -m tests.surface.

Run at a release, it writes that release's list. Each line is a kind, a name and its arguments.
"""

import ast
import importlib
import inspect
import os
import pkgutil
import textwrap
from functools import cache
from inspect import Parameter
from pathlib import Path

PACKAGES = ("benchsite", "runs", "workers")
# The pages offer only their routes. Importing either of the last two would start something.
NOT_FOR_PROGRAMS = ("benchsite.pages", ".migrations", "benchsite.wsgi", "benchsite.settings")


def modules():
    root = Path(__file__).resolve().parent.parent
    for package in PACKAGES:
        yield importlib.import_module(package)
        for module in pkgutil.walk_packages([root / package], f"{package}."):
            if not any(part in module.name for part in NOT_FOR_PROGRAMS):
                yield importlib.import_module(module.name)


def _defined_in(body):
    """The names that the statements of a module or a class define."""
    for statement in body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            yield statement.name
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            for node in ast.walk(statement):
                is_target = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
                if is_target and node.lineno == statement.lineno and _is_assigned(node, statement):
                    yield node.id


def _is_assigned(name, statement):
    """As opposed to the variable of a comprehension."""
    return statement.value is None or name not in ast.walk(statement.value)


@cache
def members_of(cls):
    """What a class's own source gives its instances: methods, fields and attributes of `self`."""
    if not cls.__module__.startswith(PACKAGES):
        return set()
    try:
        [tree] = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    except OSError:  # made by a call, and not by a class statement
        return set()
    names = set(_defined_in(tree.body))
    for node in ast.walk(tree):
        is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_stored and getattr(node.value, "id", "") == "self":
            names.add(node.attr)
    return {name for name in names if not name.startswith("_") and name != "Meta"}


def arguments_of(thing):
    """Such as ["a", "b=", "*", "c="], where = marks a default. None if it takes no call."""
    is_ours = getattr(thing, "__module__", None) and thing.__module__.startswith(PACKAGES)
    if not is_ours or not (inspect.isclass(thing) or inspect.isroutine(thing) or _wraps(thing)):
        return None
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # an exception that takes what Exception does
        return None
    words = []
    for parameter in parameters:
        if parameter.kind == Parameter.VAR_POSITIONAL:
            words.append("*args")
        elif parameter.kind == Parameter.VAR_KEYWORD:
            words.append("**kwargs")
        else:
            if parameter.kind == Parameter.KEYWORD_ONLY and not {"*", "*args"} & set(words):
                words.append("*")
            words.append(parameter.name + ("" if parameter.default is Parameter.empty else "="))
    return words


def _wraps(thing):
    return hasattr(thing, "__wrapped__")


def _line(name, thing):
    arguments = arguments_of(thing)
    return f"python {name}" if arguments is None else f"python {name} ({' '.join(arguments)})"


def _offered_by_package(module, body):
    """What a package's __init__ imports from its own modules."""
    for statement in body:
        is_import = isinstance(statement, ast.ImportFrom)
        if is_import and statement.module.startswith(f"{module.__name__}."):
            yield from (alias.asname or alias.name for alias in statement.names)


def python_names():
    for module in modules():
        body = ast.parse(Path(module.__file__).read_text()).body
        names = [*_defined_in(body), *_offered_by_package(module, body)]
        for name in dict.fromkeys(names):
            if name.startswith("_"):
                continue
            thing = getattr(module, name)
            yield _line(f"{module.__name__}:{name}", thing)
            if inspect.isclass(thing) and thing.__module__ == module.__name__:
                for member in sorted(members_of(thing)):
                    value = getattr(thing, member, None)
                    method = value if inspect.isroutine(value) else None
                    yield _line(f"{module.__name__}:{name}.{member}", method)


def commands():
    from django.core.management import BaseCommand, get_commands, load_command_class

    common = BaseCommand().create_parser("", "")._option_string_actions
    for name, app in sorted(get_commands().items()):
        if app in PACKAGES:
            yield f"command {name}"
            for action in load_command_class(app, name).create_parser("", name)._actions:
                for flag in action.option_strings or [action.dest.upper()]:
                    if flag not in common:
                        yield f"command {name} {flag}"
                        yield from (f"command {name} {flag} {c}" for c in action.choices or ())


def routes(patterns=None, prefix="/"):
    from django.urls import get_resolver

    for pattern in patterns or get_resolver().url_patterns:
        path = prefix + str(pattern.pattern)
        if not hasattr(pattern, "url_patterns"):
            yield f"route {path}"
        elif path != "/admin/":
            yield from routes(pattern.url_patterns, path)


def api():
    """Each method with its parameters, and the keys of the JSON that it takes and gives."""
    from drf_spectacular.generators import SchemaGenerator

    schema = SchemaGenerator().get_schema(public=True)
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            call = f"api {method.upper()} {path}"
            yield call
            yield from (f"{call} ?{p['name']}" for p in operation.get("parameters", ()))
    for name, shape in schema["components"]["schemas"].items():
        yield from (f"json {name}.{key}" for key in shape.get("properties", ()))


def workload_options():
    from runs.workloads import all_workloads

    for name, workload in all_workloads().items():
        yield from (f"workload {name} {option}" for option in workload.model_fields)


def doors():
    """All but the Python names. These lines must stay just as they are."""
    return [*commands(), *routes(), *api(), *workload_options()]


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    print("\n".join([*doors(), *python_names()]))
