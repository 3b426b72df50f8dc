"""Merging and checking the config, before any job starts."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError, validators

from nashfair.errors import InputError, suggestion
from nashfair.rules.methods import BASELINES, METHODS
from support.slips import repeated_keys, slips

Config = dict[str, Any]

_ROOT = Path(__file__).parents[3]
SCHEMA = _ROOT / "workflow" / "schemas" / "config.schema.yaml"
DEFAULTS = _ROOT / "config" / "config.yaml"

#: Sections whose entries are overrides of the rest of the config.
OVERRIDES = ("variants", "controls")
#: The tables' names for policies that are not a user's own.
_BUILT_IN = (*METHODS, "borrower", "lookahead", "bargain", "most_income")


def merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> Config:
    """A deep merge in which null removes a key. `--config` delivers null as the word."""
    result = {}
    for key in {**base, **override}:
        value = override[key] if key in override else base[key]
        if isinstance(value, Mapping):
            below = base.get(key) if key in override else None
            value = merged(below if isinstance(below, Mapping) else {}, value)
        if value not in (None, "null"):
            result[str(key)] = value
    return result


def refuse_repeated_keys(path: str | Path) -> None:
    """Check a config file that Snakemake can load, since it takes the last of two equal keys."""
    text = Path(path).read_text(encoding="utf-8").expandtabs()  # JSON may be indented by tabs
    _refuse(str(path), list(repeated_keys(yaml.compose(text, yaml.SafeLoader), set())))


def resolved(config: Config, given: Config) -> Config:
    """The checked config. `given` is the user's part, which Snakemake has merged in."""
    _refuse("the config", list(dict.fromkeys(_slips(given))))
    result = merged(shipped(), config)  # for the order of keys, which is that of the tables
    studies = given.get("studies")
    for name, study in studies.items() if isinstance(studies, Mapping) else ():
        # A whole study replaces a shipped one of its name; a part of one adjusts it.
        if isinstance(study, Mapping) and {"table", "outcome"} <= set(study):
            result["studies"][str(name)] = merged({}, study)
        if isinstance(study, Mapping) and isinstance(scenarios := study.get("what_if"), Mapping):
            kept = {str(key): override for key, override in scenarios.items() if override}
            result["studies"][str(name)]["what_if"] = kept  # like variants, with their nulls
    for kind in OVERRIDES:
        if isinstance(result.get(kind), Mapping):  # an override keeps its nulls until it is used
            own = {str(name): override for name, override in config.get(kind, {}).items()}
            result[kind] = {name: own.get(name, kept) for name, kept in result[kind].items()}
    checked(result, "the config")
    for name, override in shipped().get("variants", {}).items():
        if _varies_a_study_that_is_gone(override, result):
            result.get("variants", {}).pop(name, None)
    return result


def _varies_a_study_that_is_gone(override: Config, config: Config) -> bool:
    """Whether the shipped study was dropped, or replaced by one on another table."""
    now, before = config.get("studies", {}), shipped().get("studies", {})
    return any(
        name not in now or now[name]["table"] != before.get(name, now[name])["table"]
        for name in override.get("studies", {})
    )


def checked(config: Config, origin: str) -> Config:
    """The config with its values in their proper types, or an error that lists every fault."""
    if errors := list(_validator().iter_errors(config)):
        for error in errors:
            _convert(config, error)
        errors = list(_validator().iter_errors(config))
    faults = [fault for error in errors for fault in _described(error)]
    faults = list(dict.fromkeys(faults)) or list(_removed(config, shipped()))
    _refuse(origin, faults or list(_contradictions(config["simulation"])))
    return config


def _refuse(origin: str, faults: list[str]) -> None:
    if faults:
        lines = "".join(f"\n  {fault}" for fault in faults)
        raise InputError(f"Cannot use {origin}:{lines}\nconfig/README.md describes every key.")


def _slips(given: Config) -> Iterator[str]:
    """Those of the config itself, and those of each override of it."""
    keys = _validator().schema
    yield from slips(given, shipped(), keys)
    for kind in OVERRIDES:
        for name, override in given[kind].items() if isinstance(given.get(kind), Mapping) else ():
            if isinstance(override, Mapping):
                yield from slips(override, shipped(), keys, f"{kind}.{name}.")
    entry, studies = keys["properties"]["studies"]["additionalProperties"], given.get("studies")
    for name, study in studies.items() if isinstance(studies, Mapping) else ():
        scenarios = study.get("what_if") if isinstance(study, Mapping) else None
        for scenario, override in scenarios.items() if isinstance(scenarios, Mapping) else ():
            if isinstance(override, Mapping):
                yield from slips(override, {}, entry, f"studies.{name}.what_if.{scenario}.")


def _load(path: Path) -> Config:
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@cache
def shipped() -> Config:
    return merged({}, _load(DEFAULTS))


def schema() -> Config:
    """With the registry's names as the choices of `methods` and `method`."""
    found = _load(SCHEMA)
    options = found["$defs"]["study_options"]
    options["methods"]["items"] = {"enum": [name for name in METHODS if name not in BASELINES]}
    options["method"]["enum"] = list(METHODS)
    return found


@cache
def _validator() -> Any:
    strict = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, x: type(x) is int)
    return validators.extend(Draft202012Validator, type_checker=strict)(schema())


def _convert(config: Config, error: ValidationError) -> None:
    """Mend a type that only YAML or the command line got wrong, such as "10" or 1e5 for 10."""
    if error.validator != "type" or not error.path:
        return
    *parents, key = error.path
    holder: Any = config
    for step in parents:
        holder = holder[step]
    value, wanted = error.instance, error.validator_value
    with suppress(ValueError, KeyError, OverflowError):
        if wanted in ("integer", "number") and type(value) in (str, float):
            number = float(value)
            holder[key] = int(number) if wanted == "integer" and number.is_integer() else number
        elif wanted == "boolean" and isinstance(value, str):
            holder[key] = {"true": True, "false": False}[value.lower()]
        elif wanted == "string" and type(value) is int:
            holder[key] = str(value)
        elif wanted == "array" and isinstance(value, str):
            holder[key] = [value]


def _described(error: ValidationError) -> Iterator[str]:
    path = [str(step) for step in error.path]
    place = ".".join(path) or "top level"
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        for key in error.instance:
            if key not in known:
                yield f"Unknown key `{'.'.join([*path, key])}`. {suggestion(key, known)}"
    elif error.validator == "oneOf":
        yield f"`{place}`: {error.schema['errorMessage']}."
    elif error.validator == "pattern":
        yield f"`{place}`, {error.instance!r}: {error.schema['errorMessage']}"
    else:
        yield f"`{place}`: {error.message}."


def _removed(config: Config, defaults: Config, above: str = "") -> Iterator[str]:
    for key, default in defaults.items():
        if key in ("studies", "worlds", *OVERRIDES):
            continue
        if key not in config:
            yield f"`{above}{key}` needs a value. Leave the key out to get its default."
        elif isinstance(default, dict):
            yield from _removed(config[key], default, f"{above}{key}.")


def _contradictions(simulation: Config) -> Iterator[str]:
    for section in ("incomes", "requests"):
        if simulation[section]["lowest"] > simulation[section]["highest"]:
            yield f"`simulation.{section}`: `lowest` is above `highest`."
    if simulation["lending"]["harm"] * simulation["requests"]["highest"] >= 1:
        yield (
            "`simulation.lending.harm` times `simulation.requests.highest` must be below 1, or a "
            "default would leave no income."
        )
    if simulation["population"] < len(simulation["groups"]):
        yield "`simulation.population` must be at least the number of groups."
    for name in simulation.get("policies", ()):
        if name in _BUILT_IN:
            yield f"`simulation.policies.{name}`: a built-in policy has this name. Choose another."
