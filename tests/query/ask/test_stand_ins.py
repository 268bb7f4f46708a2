"""The table of stand-ins, and the strategies that it keeps free of fallbacks."""

import sys
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from typing import get_args

from longtake.query.ask.context.context import Replaceable
from longtake.query.ask.local.stand_ins import choose_stand_ins
from longtake.query.schemas.ask import Strategy
from tests.support.fakes import fake_models


def test_every_replaceable_step_has_a_stand_in_for_small_models():
    for name in get_args(Strategy):
        assert callable(import_module(f"longtake.query.ask.strategies.{name}").answer)
    modules = [module for name, module in sys.modules.items() if ".query.ask." in name]
    values = (value for module in modules for value in vars(module).values())
    steps = {value for value in values if isinstance(value, Replaceable)}
    assert steps == set(choose_stand_ins(fake_models()))


def test_able_models_need_no_stand_in():
    able = SimpleNamespace(ability="full")
    assert choose_stand_ins(replace(fake_models(), vlm=able, llm=able)) == {}
