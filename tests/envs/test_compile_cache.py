"""The cache of compiled kernels, tried on a small program so that compiling is quick."""

import enum
import math
import os
import shutil
import signal
import subprocess
import sys
import time
import types
import typing

import numba
import numpy as np
import pytest
from numba.core.registry import cpu_target

from folkzoo.envs.compiling import cache, kernel, large_rule, nth, rule, status
from folkzoo.envs.compiling.fingerprint import fingerprint

FILES = {
    "constants.py": "STEP = 1\n",
    "game_rules.py": """
import constants
from folkzoo.envs.compiling import Int64, Record, generic, rule

class A(Record):
    number: Int64

class B(Record):
    number: Int64

@generic
def value(state):
    return 0

@rule
def helper(number):
    return number + constants.STEP

@value.register
def value_of_a(state: A):
    return helper(10)

@value.register
def value_of_b(state: B):
    return 20
""",
    "program.py": """
import sys
import numpy as np
import game_rules
from folkzoo.envs.compiling import dtype_of, kernel

@kernel
def first_value(states):
    return game_rules.value(states[0])

print(*(first_value(np.zeros(1, dtype_of(getattr(game_rules, name)))) for name in sys.argv[1]))
""",
}


@pytest.fixture
def project(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def start(project, games, cache="cache"):
    environment = {**os.environ, "FOLKZOO_CACHE_DIR": str(project / cache)}
    command = [sys.executable, "-B", "program.py", games]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=project, env=environment, **pipes)


def finish(process):
    """What it printed, and whether it had to compile."""
    out, err = process.communicate()
    assert process.returncode == 0, err
    return out.strip(), "compiling" in err


@pytest.mark.slow
def test_an_edit_in_another_file_takes_effect_for_what_depends_on_it(project):
    assert finish(start(project, "AB")) == ("11 20", True)
    (project / "constants.py").write_text("STEP = 2\n")
    assert finish(start(project, "B")) == ("20", False)
    assert finish(start(project, "A")) == ("12", True)
    (project / "game_rules.py").write_text(FILES["game_rules.py"].replace("number +", "number *"))
    assert finish(start(project, "A")) == ("20", True)


@pytest.mark.slow
def test_cold_starts_at_once_do_not_mix_up_their_games(project):
    processes = [start(project, games) for games in "ABAB"]
    assert [finish(process)[0] for process in processes] == ["11", "20", "11", "20"]
    assert finish(start(project, "AB")) == ("11 20", False)


@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt(project):
    finish(start(project, "AB"))
    first, second = sorted((project / "cache").glob("*/*.nbc"))
    first.write_bytes(b"")
    content = bytearray(second.read_bytes())
    content[len(content) // 3] ^= 0xFF
    second.write_bytes(content)
    assert finish(start(project, "AB")) == ("11 20", True)
    assert finish(start(project, "AB")) == ("11 20", False)


def test_it_works_where_no_cache_can_be_written(project):
    assert finish(start(project, "A", cache="program.py/cache")) == ("11", True)


class Point(typing.NamedTuple):
    x: int
    y: int


class Swapped(typing.NamedTuple):
    y: int
    x: int


def _record_with(number):
    records = np.zeros(1, [("cards", np.int8, 2000)])
    records["cards"][0, 1000] = number
    return records[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((1, 23), (12, 3)),
        (((1,), 2), (1, (2,))),
        (Point(1, 2), Swapped(1, 2)),
        (enum.IntEnum("Suit", {"A": 1}), enum.IntEnum("Suit", {"A": 2})),
        (enum.Enum("Suit", {"A": 1}).A, enum.Enum("Suit", {"A": 2}).A),
        (None, 0),
        (slice(1, 3), slice(1, 4)),  # from Python 3.14 on, `hands[1:3]` holds one
        (1j, 2j),
        (range(3), range(4)),
        (..., NotImplemented),
        ([1, 2], [1, 3]),
        ({"a": 1}, {"a": 2}),
        (max, min),
        (np.sin, np.cos),
        (numba.int8, numba.int16),
        (math, np),
        ((abs, max, abs), (abs, max, max)),
        (lambda a, b: a - b, lambda b, a: b - a),  # they differ when called by keyword
        (numba.vectorize(lambda x: x + 1), numba.vectorize(lambda x: x + 2)),
        (_record_with(1), _record_with(2)),
    ],
)
def test_constants_that_differ_give_another_key(one, other):
    def naming(constant):
        return fingerprint(lambda: constant, [])

    assert naming(one) == naming(one) != naming(other)


def test_a_constant_counts_in_a_module_that_a_closure_holds():
    def naming(step):
        constants = types.ModuleType("constants")
        constants.STEP = step
        return fingerprint(lambda: constants.STEP, [])

    assert naming(1) == naming(1) != naming(2)


def _doubled(number):
    return 2 * number


def test_a_reader_and_a_second_writer_do_not_disturb_each_other(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKZOO_CACHE_DIR", str(tmp_path))
    first = kernel(_doubled)
    first(1)
    ((signature, compiled),), (entry,) = first.overloads.items(), tmp_path.iterdir()
    before = entry.stat().st_ino
    cache.KernelCache(_doubled).save_overload(signature, compiled)
    assert entry.stat().st_ino == before

    checksum = cache._checksum
    monkeypatch.setattr(cache, "_checksum", lambda path: (checksum(path), shutil.rmtree(path))[0])
    assert kernel(_doubled)(2) == 4


def test_entries_that_are_long_unused_or_overfill_the_folder_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKZOO_CACHE_DIR", str(tmp_path))
    kernel(_doubled)(1)
    (used,) = tmp_path.iterdir()
    names = {"old": 61, "recent": 1, "crowded": 2}
    for name, days in {**names, "users": 99}.items():
        copy = shutil.copytree(used, tmp_path / (f"{name}-{'0' * 32}" if name in names else name))
        os.utime(copy, (time.time() - days * 86_400,) * 2)
    os.utime(used, (0, 0))
    kernel(_doubled)(1)

    def left():
        cache._prune.cache_clear()
        cache._prune(tmp_path)
        return {entry.name.partition("-")[0] for entry in tmp_path.iterdir()}

    assert left() == {"_doubled", "recent", "crowded", "users"}
    monkeypatch.setattr(cache, "_MOST_BYTES", 2 * sum(f.stat().st_size for f in used.iterdir()))
    assert left() == {"_doubled", "recent", "users"}


@large_rule
def _is_even(number):
    return True if number == 0 else _is_odd(number - 1)


@large_rule
def _is_odd(number):
    return False if number == 0 else _is_even(number - 1)


@rule
def _last_of(numbers, back):
    def doubled(number):
        return 2 * number

    print("asked for", back)
    return doubled(numbers[-back])


def test_a_users_rules_may_call_each_other_print_and_index_from_the_end(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("FOLKZOO_CACHE_DIR", str(tmp_path))
    for _ in ("compiled", "loaded"):
        assert kernel(lambda number: _is_even(number))(7) is False
        assert kernel(lambda number: _is_odd(number))(7) is True
        assert kernel(lambda numbers: _last_of(numbers, 2))(np.arange(5)) == 6
        assert capsys.readouterr().out == "asked for 2\n"
    assert numba.njit(lambda bits: nth(bits, 1))(0b10100) == 4


@pytest.mark.filterwarnings("error")
def test_ctrl_c_is_not_lost_while_llvm_calls_back(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKZOO_CACHE_DIR", str(tmp_path))
    engine = cpu_target.target_context.codegen()._engine._ee
    notify = engine._object_cache_notify

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        notify(*arguments)

    doubled = kernel(_doubled)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(engine, "_object_cache_notify", interrupted)
        doubled(1)
    assert doubled(2) == 4


@pytest.mark.slow
@pytest.mark.parametrize("command", ["arena senet heuristic random", "run kuhn_poker"])
def test_one_ctrl_c_stops_a_command_that_is_compiling(tmp_path, command):
    with subprocess.Popen(
        [sys.executable, "-m", "folkzoo.experiments", *command.split()],
        cwd=tmp_path,
        env=os.environ | {"FOLKZOO_CACHE_DIR": str(tmp_path / "cache")},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert "compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().startswith("Stopped.") and process.wait() == 130
    assert len(list(tmp_path.glob("cache/*"))) <= 2


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_compiling_is_told_again_only_in_a_terminal(monkeypatch, capsys, is_terminal):
    now = [0.0]
    monkeypatch.setattr(status, "_clock", status._Clock())
    clocks = dict.fromkeys(["perf_counter", "thread_time"], lambda: now[0])
    monkeypatch.setattr(status, "time", types.SimpleNamespace(**clocks))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with status.counted_as_compiling():
        for now[0] in (0, 4, 6, 7):
            status.show_progress()
    lines = capsys.readouterr().err.splitlines()
    assert lines[1:] == ["folkzoo: still compiling, 6 s so far"] * is_terminal
    assert "for this machine" in lines[0] and status.seconds_compiling() == 7
