"""Checking the specs of a trainer's parts, and writing them out with all their settings."""

from typing import Annotated

from pydantic import Field

from folkzoo.envs.specs.arguments import checked_function, with_defaults
from folkzoo.envs.specs.grammar import parse_spec
from folkzoo.envs.specs.objects import Spec, code_of, with_settings
from folkzoo.envs.specs.user_code import split_code_name
from folkzoo.envs.validation import InputError, Settings, Whole, normal_name, unknown, validated

from ..networks.model import MAX_LAYERS, MAX_WIDTH
from ..networks.suits.shapes import SuitsSettings

ALGORITHM_NAMES = ("ppo", "dmc", "td", "imitate", "branching", "distil", "expected_td")

Hidden = Annotated[
    tuple[Annotated[Whole, Field(ge=1, le=MAX_WIDTH)], ...], Field(max_length=MAX_LAYERS)
]


class MlpSettings(Settings):
    hidden: Hidden | None = None


NETWORKS: dict[str, type[Settings]] = {"mlp": MlpSettings, "suits": SuitsSettings}


def checked_algorithm(spec: str) -> str:
    if _is_built_in(spec, "algorithm", ALGORITHM_NAMES):
        name, settings = parse_spec(spec)
        if settings:
            raise InputError(
                f"the settings of {name} are keys of train, such as train.{min(settings)}"
            )
        return str(normal_name(name))
    (name, settings), code = parse_spec(spec), code_of(spec)
    if not (isinstance(code, type) and hasattr(code, "needs_teacher")):
        raise InputError(f"{name} must be a subclass of Algorithm, and not an object of one")
    if lacking := getattr(code, "__abstractmethods__", None):
        raise InputError(f"{name} must define {', '.join(lacking)}()")
    own = validated(code.settings_class, settings).model_dump(mode="json")  # type: ignore[attr-defined]
    return with_settings(Spec(name, code) if isinstance(spec, Spec) else name, own)


def checked_network(spec: str) -> str:
    if not _is_built_in(spec, "network", list(NETWORKS)):
        return with_defaults(spec, "game", "inputs")
    name, given = parse_spec(spec)
    settings = validated(NETWORKS[normal_name(name)], given)
    return with_settings(normal_name(name), settings.model_dump(mode="json", exclude_none=True))


def checked_encoder(spec: str) -> str:
    return checked_function(spec, "view")


def checked_shaping(spec: str) -> str:
    return checked_function(spec, "experience")


def _is_built_in(spec: str, kind: str, names: tuple[str, ...] | list[str]) -> bool:
    name = parse_spec(spec)[0]
    if isinstance(spec, Spec):
        return False
    if normal_name(name) not in names and split_code_name(name) is None:
        raise InputError(f"{unknown(kind, name, names)}, or file.py:Class")
    return normal_name(name) in names
