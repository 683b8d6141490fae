"""A Griffe extension that links each function to the shared options that it takes.

A parameter that its docstring does not describe must have a heading in reference/options.md. If it has
none, its link is broken, and the strict build fails.
"""

import inspect
import re
from typing import Any

import griffe


def _parameter_names(member: griffe.Function | griffe.Class) -> list[str]:
    parameters = member.parameters
    if any(parameter.kind is griffe.ParameterKind.var_keyword for parameter in parameters):
        # Only the running function knows what `**keywords` stands for.
        return list(inspect.signature(griffe.dynamic_import(member.path)).parameters)
    return [parameter.name for parameter in parameters]


def _link_shared_options(member: griffe.Function | griffe.Class) -> None:
    text = member.docstring.value if member.docstring else ""
    if not re.search(r"(?m)^(Args|Keyword Args):", text):
        return
    described = {"self", *re.findall(r"(?m)^    (\w+):", text)}
    shared = sorted(set(_parameter_names(member)) - described)
    if not shared:
        return
    links = ", ".join(f"[`{name}`](options.md#{name})" for name in shared)
    after_the_parameters = re.search(r"(?m)^(Returns|Attributes|Raises):", text).start()
    member.docstring.value = (
        f"{text[:after_the_parameters]}**Shared options:** {links}.\n\n{text[after_the_parameters:]}"
    )


class SharedOptions(griffe.Extension):
    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        _link_shared_options(func)

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        _link_shared_options(cls)
