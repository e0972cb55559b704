"""A policy's settings: which were typed, which are left to tune, and copies with others."""

import inspect
from inspect import Parameter
from typing import Any

import cloudpickle
import numpy as np

from .base import Policy

Settings = dict[str, Any]


def label(policy: Policy, settings: Settings | None = None) -> str:
    """The policy's name, followed by some settings: by default, a dataclass's changed fields."""
    settings = policy.settings() if settings is None else settings
    if not settings:
        return policy.name
    return f"{policy.name} ({', '.join(f'{n}={_shown(v)}' for n, v in settings.items())})"


def played(policy: Policy) -> str:
    """The policy's name, followed by the settings that it was given or that tuning chose."""
    return label(policy, played_settings(policy))


def played_settings(policy: Policy) -> Settings:
    """A dataclass's changed fields, and any other class's arguments and tunable attributes."""
    fields = getattr(policy, "__dataclass_fields__", {})
    found = {name: value for name, value in typed_arguments(policy).items() if name not in fields}
    overridden = [name for name in vars(policy) if hasattr(type(policy), name)]
    for name in dict.fromkeys([*found, *_parameters(policy), *_class_grid(policy), *overridden]):
        if name in (*fields, "name", "grid") or name not in vars(policy):
            continue
        expected = found.get(name, _default(policy, name))
        if vars(policy)[name] is not expected and name in _edits(policy):
            found[name] = vars(policy)[name]
    return policy.settings() | found


def typed_arguments(policy: Policy) -> Settings:
    """The arguments that the policy's constructor was given, by name."""
    call = _constructor_call(policy)
    typed: Settings = {}
    for name, value in call.arguments.items():
        if call.signature.parameters[name].kind is Parameter.VAR_KEYWORD:
            typed |= value
        else:
            typed[name] = value
    return typed


def open_grid(policy: Policy) -> dict[str, list[Any]]:
    """The values to try for each setting in the policy's grid that nobody has set."""
    grid = vars(policy).get("grid", _class_grid(policy))
    if not grid:
        return {}
    fixed = {*typed_arguments(policy), *_edits(policy)}
    for name in grid.keys() - _parameters(policy).keys():
        # A subclass's constructor may have passed a value on to its parent's.
        if hasattr(type(policy), name) and not _same(getattr(policy, name), _default(policy, name)):
            fixed.add(name)
    for name, values in grid.items():
        if isinstance(values, str) or not hasattr(values, "__len__"):
            raise TypeError(
                f"the grid of {policy.name} must list values for {name}, not {values!r}"
            )
    return {name: list(values) for name, values in grid.items() if name not in fixed}


def changed(policy: Policy, changes: Settings) -> Policy:
    """A policy made as this one was, but for the changes. Nothing in it is left to tune."""
    edits = _edits(policy)
    arguments = {name: value for name, value in edits.items() if name in _parameters(policy)}
    other = _constructed(policy, arguments | changes)
    as_made = _attributes(_constructed(policy, {}))
    for name in edits.keys() - arguments.keys() - changes.keys():
        if name in as_made and not _same(as_made[name], getattr(other, name, None)):
            raise ValueError(
                f"{policy.name}.{name} was changed after the policy was made, and other settings "
                "would replace it. Make that change in the constructor, or pass tune=False"
            )
        setattr(other, name, edits[name])
    vars(other)["grid"] = {}
    return other


def _constructed(policy: Policy, changes: Settings) -> Policy:
    """Call the constructor again. A setting that it does not take is set as an attribute."""
    call = _constructor_call(policy)
    parameters = _parameters(policy)
    takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values())
    keywords = {}
    attributes = {}
    for name, value in changes.items():
        if name in parameters:
            call.arguments[name] = value
        elif takes_any:
            keywords[name] = value
        elif hasattr(policy, name):
            attributes[name] = value
        else:
            raise TypeError(f"{policy.name} has no setting {name!r}")
    other = type(policy)(*call.args, **call.kwargs | keywords)
    for name, value in attributes.items():
        setattr(other, name, value)
    return other


def _edits(policy: Policy) -> Settings:
    """The attributes that were changed after the policy was made."""
    as_made = _attributes(_constructed(policy, {}))
    made_again = _attributes(_constructed(policy, {}))
    edits = {}
    for name, value in _attributes(policy).items():
        if name not in as_made:
            edits[name] = value
        elif not _same(value, as_made[name]) and _same(as_made[name], made_again[name]):
            edits[name] = value  # and not merely drawn at random by the constructor
    return edits


def _attributes(policy: Policy) -> Settings:
    names = [*vars(policy), *getattr(policy, "__slots__", [])]
    return {
        name: getattr(policy, name) for name in names if name != "_call" and hasattr(policy, name)
    }


def _class_grid(policy: Policy) -> Settings:
    grid: Settings = {}
    for kind in reversed(type(policy).__mro__):
        grid |= vars(kind).get("grid", {})
    return grid


def _signature(policy: Policy) -> inspect.Signature:
    constructor = type(policy).__init__
    if constructor is object.__init__:
        return inspect.Signature()
    _self, *parameters = inspect.signature(constructor).parameters.values()
    return inspect.Signature(parameters)


def _parameters(policy: Policy) -> dict[str, Parameter]:
    return dict(_signature(policy).parameters)


def _constructor_call(policy: Policy) -> inspect.BoundArguments:
    arguments, keywords = policy._call
    return _signature(policy).bind_partial(*arguments, **keywords)


def _default(policy: Policy, name: str) -> Any:
    parameter = _parameters(policy).get(name)
    return parameter.default if parameter else getattr(type(policy), name, None)


def _same(first: Any, second: Any) -> bool:
    """Equality that also serves for arrays, and for objects such as another library's learner."""
    return first is second or cloudpickle.dumps(first) == cloudpickle.dumps(second)


def _shown(value: Any) -> str:
    """A value in a few characters. A table or a model goes by its type, and stays private."""
    if isinstance(value, Policy):
        return played(value)
    short = isinstance(value, list | tuple | dict | np.ndarray) and len(str(value)) <= 60
    if value is None or np.isscalar(value) or short:
        return str(value)
    return getattr(value, "__name__", type(value).__name__)
