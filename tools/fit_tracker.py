"""Search the tracker's parameters for the best mean HOTA, and print the values to put in tracking/parameters.py.

    python tools/fit_tracker.py DATA/mot17-val DATA/dancetrack [--budget 1000] [--seed 0] [--only base mature]
    python tools/fit_tracker.py --list

Each folder is a set of MOTChallenge sequences, with det/det.txt, gt/gt.txt and seqinfo.ini. The score is the mean over
the sets of HOTA online and with hindsight. Held-out sequences are scored only before and after the search.

The search moves one parameter at a time, within a factor of 3 of its present value (of its odds, for a share), and
keeps a move only if it pays. So what the data do not exercise, such as optical flow and appearance, stays as it is.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model, typeof_impl

from keepsight.errors import KeepsightError, one_line, unknown_choice
from keepsight.tracking import parameters

RANGE = 3.0
LEAST_GAIN = 0.005  # in points of HOTA
DEFAULTS = asdict(parameters.Parameters())
_MARKS = {field.name: getattr(field.type, "__metadata__", ("fixed",)) for field in fields(parameters.Parameters)}
TUNABLE = {name: marks[0] for name, marks in _MARKS.items() if "fixed" not in marks}
"""Each one's unit."""

Values = dict[str, float]


class LiveParameters:
    """Stands in for the record. Compiled code reads the tunable ones from memory, so it is compiled only once."""

    memory = np.array([DEFAULTS[name] for name in TUNABLE])

    def __getattr__(self, name: str) -> Any:
        if name not in DEFAULTS:
            raise AttributeError(name)
        return float(self.memory[list(TUNABLE).index(name)]) if name in TUNABLE else DEFAULTS[name]

    def set(self, changes: Values) -> None:
        self.memory[:] = [changes.get(name, DEFAULTS[name]) for name in TUNABLE]


class _LiveType(types.Dummy):
    pass


register_model(_LiveType)(models.OpaqueModel)
typeof_impl.register(LiveParameters, lambda *_: _LiveType("live parameters"))


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _LiveType

    def generic_resolve(self, _: _LiveType, name: str) -> types.Type:
        return self.context.resolve_value_type(DEFAULTS[name])


@lower_getattr_generic(_LiveType)
def _read(context: Any, builder: Any, _type: _LiveType, _value: Any, name: str) -> Any:
    if name not in TUNABLE:
        return context.get_constant_generic(builder, numba.typeof(DEFAULTS[name]), DEFAULTS[name])
    address = LiveParameters.memory[list(TUNABLE).index(name) :].ctypes.data
    pointer = context.add_dynamic_addr(builder, address, info=name)
    return builder.load(builder.bitcast(pointer, context.get_value_type(types.float64).as_pointer()))


def value_at(name: str, place: float) -> float:
    """A parameter's value, to three digits, at a place in its range: 0 is the default, and -1 and 1 are the ends."""
    value = DEFAULTS[name] * RANGE**place
    return float(f"{value / (value + 1 - DEFAULTS[name]) if TUNABLE[name] == '0 to 1' else value:.3g}")


def search(
    score: Callable[[Values], float], names: list[str], budget: int, seed: int
) -> Iterator[tuple[Values, float]]:
    """Yield each improvement among `budget` candidates: the values that differ from the defaults, and their score."""
    rng, places, best = np.random.default_rng(seed), dict.fromkeys(names, 0.0), score({})
    moves: list[tuple[str, float]] = []
    for _ in range(budget):
        if not moves:  # a round tries every parameter in both directions
            steps = zip(rng.permutation(names).tolist(), rng.uniform(0.05, 0.5, len(names)).tolist(), strict=True)
            moves = [(name, sign * step) for name, step in steps for sign in rng.permutation([-1, 1]).tolist()]
        name, step = moves.pop()
        tried = places | {name: min(max(places[name] + step, -1), 1)}
        values = {name: value_at(name, place) for name, place in tried.items() if place}
        if (found := score(values)) > best + LEAST_GAIN:
            places, best, moves = tried, found, [move for move in moves if move[0] != name]
            yield values, best


def fit(arguments: argparse.Namespace) -> None:
    parameters.P = live = LiveParameters()  # before the tracker is imported
    sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
    from tracker import HELD_OUT, figures, load

    sets = [load(folder) for folder in arguments.sets]
    present = [each.folder.name for sequences in sets for each in sequences]
    for kind, given, known in (("parameter", arguments.only, TUNABLE), ("sequence", arguments.held_out, present)):
        if unknown := [name for name in given or () if name not in known]:
            raise unknown_choice(kind, unknown[0], known)
    held_out = " ".join(HELD_OUT.values()).split() if arguments.held_out is None else arguments.held_out
    searched = [own for sequences in sets if (own := [each for each in sequences if each.folder.name not in held_out])]
    unseen = [own for sequences in sets if (own := [each for each in sequences if each.folder.name in held_out])]
    if not searched:
        raise KeepsightError("every sequence is held out: name fewer with --held-out")
    ways = ("--online",) if arguments.online else ("--online", "default")

    def score(values: Values, sets: list[Any] = searched) -> float:
        live.set(values)
        scores = [way["HOTA"] for sequences in sets for way in figures(sequences, arguments.rate, ways).values()]
        return float(np.mean(scores))

    best: Values = {}
    with suppress(KeyboardInterrupt):  # the best so far is still reported
        for best, hota in search(score, arguments.only or list(TUNABLE), arguments.budget, arguments.seed):
            print(f"HOTA {hota:.3f} with {len(best)} changed", file=sys.stderr)
    for label, own in (("searched", searched), ("held out", unseen)):
        if own:
            print(f"# {label} ({sum(map(len, own))}): HOTA {score({}, own):.3f} -> {score(best, own):.3f}")
    for name, value in best.items():
        print(f"{name} = {value}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="*", metavar="FOLDER")
    parser.add_argument("--list", action="store_true", help="show the tunable parameters and their ranges")
    parser.add_argument("--budget", type=int, default=1000, help="candidates to try; Ctrl+C ends the search early")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="search only these parameters")
    parser.add_argument("--held-out", nargs="*", metavar="SEQUENCE", help="by default those of benchmarks/tracker.py")
    parser.add_argument("--online", action="store_true", help="leave hindsight out of the score")
    parser.add_argument("--rate", type=float, help="detector runs a second; by default every frame has one")
    arguments = parser.parse_args()
    if arguments.list:
        for name, unit in TUNABLE.items():
            print(f"{name:22}{DEFAULTS[name]:<8g}{value_at(name, -1):>8g} to {value_at(name, 1):<8g}{unit}")
    elif not arguments.sets:
        parser.error("give at least one folder of sequences, or --list")
    else:
        try:
            fit(arguments)
        except (KeepsightError, OSError) as error:
            sys.exit(one_line(error))


if __name__ == "__main__":
    main()
