"""From a config file to each study's description: defaults, inheritance and overrides."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import msgspec
import yaml

from nashfair.bundle import workflow_root
from nashfair.config.checking import (
    NULLS,
    Keys,
    check,
    misreadings,
    not_finite,
    refuse,
    schema,
    slips,
    typed,
)
from nashfair.config.description import OF_RULES, Description
from nashfair.config.paper import Config
from nashfair.errors import InputError, kind_of, listing
from nashfair.report.words import OF_LOANS
from nashfair.rules.limits import Band
from nashfair.welfare.settings import NashSettings

#: The sections whose entries override the whole config, for the paper's claims.
VARIATIONS = ("variants", "controls")
#: In the tables, the name of the config or the study as it stands.
DEFAULT = "default"
#: The keys of the paper's simulation that a study's inherits.
_DYNAMICS = ("epochs", "feedback", "outcome_noise")
#: The sections and keys where null does not bring back the default.
_NULL_IS_A_VALUE = {("limits", "confidence")}


def merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> Keys:
    """A deep merge in which null removes a key. An override keeps its nulls until it is used."""

    def joined(below: Any, above: Any) -> Any:
        if not isinstance(above, Mapping):
            return above
        below = below if isinstance(below, Mapping) else {}
        return {**below, **{str(k): joined(below.get(str(k)), each) for k, each in above.items()}}

    def pruned(keys: Any, section: str = "") -> Any:
        if not isinstance(keys, Mapping):
            return keys
        named = (*VARIATIONS, "worlds", "what_if")
        kept = ((key, each) for key, each in keys.items() if each not in NULLS)
        found = {key: each if section in named else pruned(each, key) for key, each in kept}
        return found | {key: found.get(key) for key in keys if (section, key) in _NULL_IS_A_VALUE}

    return pruned(joined(base, override))


def overridden(keys: Keys, override: Keys) -> Keys:
    """The keys under a variant or a scenario. Their goal is not let undo an override of `nwp`."""
    if isinstance(nwp := override.get("nwp"), dict) and "goal" not in nwp:
        keys = {**keys, "nwp": asdict(NashSettings(**keys["nwp"]).adjustable())}
    return merged(keys, override)


def pick(section: Keys, *keys: str) -> Keys:
    return {key: section[key] for key in keys if key in section}


def plain(value: Any) -> Any:
    """Python's values as YAML would give them: dataclasses, tuples, paths and NumPy's numbers."""

    def simpler(item: Any) -> Any:
        if not (isinstance(item, PathLike) or hasattr(item, "tolist")):
            raise InputError(
                f"A key can't hold a {kind_of(item)}. Give a table as a pandas DataFrame or "
                "a path, and other keys as text, numbers, lists and dicts."
            )
        return fspath(item) if isinstance(item, PathLike) else item.tolist()

    value = msgspec.to_builtins(value, enc_hook=simpler)
    refuse("the keys", not_finite(value))
    return msgspec.json.decode(msgspec.json.encode(value))


def sorted_keys(keys: Keys) -> Keys:
    """So that the order in which they were written changes no page, and re-runs no rule."""
    return msgspec.to_builtins(keys, order="sorted")


@cache
def defaults() -> Keys:
    keys = merged({}, plain(Config()))
    for key in _DYNAMICS:
        del keys["study_defaults"]["simulation"][key]
    del keys["study_defaults"]["limits"]["safest_first"]  # it depends on the study's utilities
    return keys


@cache
def shipped() -> Keys:
    """The defaults, with the paper's study, controls and variants."""
    text = (workflow_root() / "config" / "config.yaml").read_bytes()
    return merged(defaults(), yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def read_config(path: str | PathLike[str]) -> Keys:
    """A user's file, unless YAML would read it otherwise than it is written."""
    try:
        text = Path(path).read_text("utf-8-sig")
        text = text.expandtabs() if text.startswith("{") else text  # JSON may be indented by tabs
        refuse(str(path), misreadings(yaml.compose(text, yaml.SafeLoader), set()))
        keys = yaml.safe_load(text) or {}
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{path} is not valid YAML. Correct it:\n{error}") from None
    if not isinstance(keys, dict):
        raise InputError(f"{path} must hold keys, such as `studies:`, each with its value.")
    return keys


def resolved(given: Keys) -> Keys:
    """The whole checked config, from the user's part of it."""
    refuse("the config", slips(given, shipped(), schema(Config)))
    config, studies = merged(shipped(), given), given.get("studies")
    for name, study in studies.items() if isinstance(studies, Mapping) else ():
        # A whole study replaces a shipped one of its name; a part of one adjusts it.
        if isinstance(study, Mapping) and "table" in study and {"outcome", "decision"} & {*study}:
            config["studies"][str(name)] = merged({}, study)
    checked(config, "the config")
    now, before = config.get("studies", {}), shipped()["studies"]
    gone = {name for name in before if now.get(name, {}).get("table") != before[name]["table"]}
    for name, override in shipped()["variants"].items():
        if gone.intersection(override.get("studies", ())):
            config.get("variants", {}).pop(name, None)
    return config


def checked(config: Keys, origin: str) -> Keys:
    check(config, Config, origin)
    refuse(origin, _removed(config, defaults()))
    typed({**config, "studies": {}}, Config, origin)
    return config


def _removed(keys: Keys, defaults: Keys, above: str = "") -> Iterator[str]:
    for key, default in defaults.items():
        if default == {} or key in ("worlds", "limits"):
            continue
        if key not in keys:
            yield f"`{above}{key}` needs a value. Leave the key out to get its default."
        elif isinstance(default, dict):
            yield from _removed(keys[key], default, f"{above}{key}.")


@dataclass(frozen=True)
class Entry:
    """A study as it is written, with the keys that it inherits."""

    name: str
    written: Keys
    inherited: Keys
    #: The user's variants that might be meant for this study, on which they have no effect.
    idle: tuple[str, ...] = ()
    #: For errors: where the keys were written, and what stands before their names there.
    origin: str = "the config"
    above: str = ""

    @classmethod
    def of(cls, config: Keys, name: str) -> "Entry":
        """A study of a checked config."""
        idle = tuple(
            f"`{kind}.{variant}`"
            for kind in VARIATIONS
            for variant, override in config.get(kind, {}).items()
            if variant not in shipped()[kind] and name not in shipped()["studies"]
            if name in (override.get("studies") or ()) or {*override} - {"studies", "evidence"}
        )
        own = config["studies"][name]
        return cls(name, own, _inherited(config), idle, above=f"studies.{name}.")

    @classmethod
    def alone(cls, name: str, keys: Keys) -> "Entry":
        """A study with no config around it."""
        return cls(name, {}, _inherited(defaults())).varied(keys, "the study")

    @cached_property
    def keys(self) -> Keys:
        """With the defaults filled in."""
        if "utilities" not in self.written:
            own = {key: value for key, value in self.written.items() if key != "nwp"}
            return merged(pick(self.inherited, "seed", "small_group"), own)
        lends = "lending" in self.written["utilities"]
        usual = {"labels": OF_LOANS} if lends else {"utilities": {}}
        inherited = merged({"limits": {"safest_first": lends}}, self.inherited)
        return merged({**inherited, **usual}, self.written)

    @cached_property
    def description(self) -> Description:
        stray = () if "utilities" in self.written else filter(self.written.get, OF_RULES)
        remedy = (
            "needs `utilities`, without which a study is an audit alone. Add them, or remove it."
        )
        refuse(self.origin, (f"`{self.above}{key}` {remedy}" for key in stray))
        return typed(self.keys, Description, self.origin, self.above)

    @property
    def assumed(self) -> list[str]:
        """The value judgements that the study leaves to their defaults."""
        given = {
            *self.written["utilities"].get("lending", ("gain", "harm")),
            *self.written.get("optimal", ()),
        }
        return [key for key in ("gain", "harm", *self.keys["optimal"]) if key not in given]

    @property
    def idle_warnings(self) -> list[str]:
        found, limits = [], self.description.limits.numbers
        if self.idle:
            advice = "To vary this study, put the keys under its `what_if`."
            found.append(f"{listing(self.idle)} changes only the paper's claims. {advice}")
        if limits.cases and not any(isinstance(limit, Band) for limit in limits):
            found.append(
                "`limits.cases` has no effect without `impact_ratio`, `fpr_gap` or `fnr_gap`. To "
                "hold a batch to a budget, decide with --max-grants or --max-amount."
            )
        if self.description.features and "svm" in self.written and self.description.model != "svm":
            found.append(
                "`svm` has no effect on this study's model. Add `model: svm`, or remove it."
            )
        return found

    @property
    def files(self) -> list[str]:
        """Those of the study and of its scenarios."""
        entries = (self, *self.scenarios.values())
        return sorted({path for each in entries for path in each.description.files.values()})

    @cached_property
    def scenarios(self) -> dict[str, "Entry"]:
        found = {}
        for name, override in self.description.what_if.items():
            origin = f"`{self.above}what_if.{name}`"
            if name == DEFAULT:
                raise InputError(f"{origin}: the tables use this name. Choose another.")
            found[name] = self.varied({**override, "what_if": None}, origin)
        return found

    def varied(self, override: Keys, origin: str) -> "Entry":
        """The study with these keys changed, checked at once. Null removes a key."""
        refuse(origin, slips(override, {}, schema(Description)))
        nwp = {**self.inherited["nwp"], **self.written.get("nwp", {})}
        own = overridden({**self.written, "nwp": nwp}, override)
        check(own, Description, origin)
        entry = replace(self, written=own, origin=origin, above="")
        entry.require_sound()
        return entry

    def require_sound(self) -> None:
        """Raise the error of keys that contradict one another, here or in a scenario."""
        _ = self.description.used_columns, self.scenarios


def _inherited(config: Keys) -> Keys:
    simulation = config["simulation"]
    inherited = pick(config, "seed", "svm", "nwp", "pleiss") | {
        "simulation": pick(simulation, *_DYNAMICS),
        "utilities": {"lending": pick(simulation["lending"], "gain", "harm")},
    }
    return merged(inherited, config["study_defaults"])
