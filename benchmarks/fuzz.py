"""Fuzzes Twinproof's own parsers: python -m benchmarks.fuzz [--seconds 30] [--seed N] [PARSER ...]

With atheris installed the search is guided by coverage. Without it, it is random. A third of the time goes to large,
repetitive inputs. A find is an error other than the parser's own, or an input that takes too much CPU or memory.
"""

import argparse
import contextlib
import hashlib
import importlib.util
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from random import Random

from benchmarks.fuzzing.damage import damaged, pumped
from benchmarks.fuzzing.parsers import PARSERS, Parser

ROOT = Path(__file__).resolve().parents[1]
FINDS = ROOT / "build" / "fuzz"
MOST_CPU_SECONDS = 3
MOST_MEMORY = 3 * 2**30
PUMPED_BYTES = 200_000
GUIDED = importlib.util.find_spec("atheris") is not None


class Hang(BaseException):
    pass


class Search:
    def __init__(self, name: str, accepts: Callable[[bytes], bool]) -> None:
        self.name, self.accepts = name, accepts
        self.inputs = self.accepted = 0
        self.finds: set[str] = set()

    def attempt(self, data: bytes) -> None:
        self.inputs += 1
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_SECONDS)
            self.accepted += self.accepts(data)
        except (Exception, Hang) as error:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            self._keep(data, error)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _keep(self, data: bytes, error: BaseException) -> None:
        """One input for each kind of error at each line of ours."""
        places = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        file, line = [place for place in places if ".venv" not in place[0].parts and _is_ours(place[0])][-1]
        kind = f"{type(error).__name__} at {file.relative_to(ROOT)}:{line}"
        if kind not in self.finds:
            self.finds.add(kind)
            kept = FINDS / f"{self.name}-{hashlib.sha256(data).hexdigest()[:8]}"
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(data)
            print(f"  {kind}: {str(error)[:100]!a} ({kept.relative_to(ROOT)})", flush=True)

    def finish(self) -> None:
        print(f"{self.name}: {self.inputs:,} inputs, {self.accepted:,} accepted, {len(self.finds)} finds", flush=True)
        # libFuzzer's loop never returns.
        os._exit(bool(self.finds))


def _is_ours(file: Path) -> bool:
    return file.is_relative_to(ROOT) and file != Path(__file__).resolve()


def _hang(*_: object) -> None:
    raise Hang(f"over {MOST_CPU_SECONDS} s of CPU")


def fuzz(name: str, seconds: float, seed: int) -> None:
    parser, random = PARSERS[name], Random(seed)
    search = Search(name, parser.accepts)
    signal.signal(signal.SIGVTALRM, _hang)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    end = time.process_time() + seconds / 3
    while time.process_time() < end:
        search.attempt(pumped(random.choice(parser.samples), parser.words, random, PUMPED_BYTES))
    if GUIDED:
        _search_by_coverage(search, parser, random, seconds * 2 / 3)
    end = time.process_time() + seconds * 2 / 3
    while time.process_time() < end:
        search.attempt(damaged(random.choice(parser.samples), parser.words, random))
    search.finish()


def _search_by_coverage(search: Search, parser: Parser, random: Random, seconds: float) -> None:
    import atheris

    for module in _modules_run_by(parser):
        _instrument(atheris, module)
    end = time.process_time() + seconds

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        data = data if data and seed % 8 else random.choice(parser.samples)
        return damaged(data, parser.words, random)[:most] if seed % 3 else atheris.Mutate(data, most)

    def attempt(data: bytes) -> None:
        if time.process_time() > end:
            search.finish()
        search.attempt(data)

    flags = [
        f"-seed={random.randrange(1, 2**31)}",
        "-max_len=32768",
        "-len_control=0",
        "-verbosity=0",
        "-rss_limit_mb=0",
    ]
    atheris.Setup([search.name, *flags], attempt, custom_mutator=mutate)
    atheris.Fuzz()


def _modules_run_by(parser: Parser) -> list[object]:
    names: set[str] = set()
    sys.setprofile(lambda frame, *_: names.add(frame.f_globals.get("__name__", "")))
    for sample in parser.samples:
        parser.accepts(sample)
    sys.setprofile(None)
    return [sys.modules[name] for name in sorted(names) if name.startswith(("app.", "workers."))]


def _instrument(atheris: object, module: object) -> None:
    classes = [each for each in vars(module).values() if isinstance(each, type)]
    for function in [each for holder in (module, *classes) for each in vars(holder).values()]:
        if hasattr(function, "__code__") and function.__module__ == module.__name__:
            with contextlib.suppress(AttributeError):
                atheris.instrument_func(function)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parsers", nargs="*")
    arguments.add_argument("--seconds", type=float, default=30, help="of CPU, for each parser")
    arguments.add_argument("--seed", type=int, default=int(time.time()) % 10**6)
    arguments.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = arguments.parse_args()
    if options.here:
        return fuzz(options.parsers[0], options.seconds, options.seed)
    if unknown := set(options.parsers) - PARSERS.keys():
        arguments.error(f"there is no parser {min(unknown)}; choose from {', '.join(PARSERS)}")
    print(f"Seed {options.seed}, {'guided by atheris' if GUIDED else 'random: atheris is not installed'}", flush=True)
    failed = False
    for name in options.parsers or PARSERS:
        command = [sys.executable, "-m", "benchmarks.fuzz", name, "--here"]
        flags = [f"--seconds={options.seconds}", f"--seed={options.seed}"]
        done = subprocess.run([*command, *flags], stderr=subprocess.PIPE, check=False)
        failed |= done.returncode != 0
        if done.returncode not in (0, 1) or b"Traceback" in done.stderr:
            print(f"{name} ended with status {done.returncode}:\n{done.stderr[-2000:].decode(errors='replace')}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
