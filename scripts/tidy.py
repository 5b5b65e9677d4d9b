"""Runs clang-tidy on those of the given files that the build compiles, and remembers passes.

Most of clang-tidy's time goes to matching its checks against system headers. So sources with equal
flags are included into one unit for that, and each is then read alone only by the few checks that
look at nothing but the main file.

A pass is kept in the user's cache folder, under a hash of all that decides it: the tool, its
configuration, the compile commands, and every file that the source includes. Paths in the hash are
relative to the repository, so that checkouts share verdicts.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

TIDY, SCAN_DEPS, CLANG = "clang-tidy-19", "clang-scan-deps-19", "clang++-19"
ROOT = Path(__file__).resolve().parent.parent
CONFIGURATION = ROOT / ".clang-tidy"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon-tidy"

# These skip included files, or would take one source's declarations for another's.
MAIN_FILE_CHECKS = (
    "clang-analyzer-",
    "bugprone-suspicious-include",
    "misc-unused-alias-decls",
    "misc-unused-using-decls",
    "readability-duplicate-include",
    "readability-redundant-preprocessor",
)
LARGEST_UNIT = 24
SMALLEST_PRECOMPILED_UNIT = 3


@cache
def fingerprint(path: Path) -> str:
    return f"{os.path.normpath(path)} {hashlib.sha256(path.read_bytes()).hexdigest()}"


def write_database(build: Path, files: list[Path]) -> Path:
    """The commands that compile `files`: one each, or for kernels one per vector header."""
    wanted = {path.resolve() for path in files}
    commands = {
        (entry["file"], *re.findall(r"-DTENON_ISA_HEADER=\S+", entry["command"])): entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if Path(entry["file"]).resolve() in wanted
    }
    if not commands:
        sys.exit("the build compiles none of these files")
    # With -Werror clang would refuse GCC's own warning options; warnings fail without it too. Nor
    # does it know GCC's scheduler, or a cross compiler's target.
    for entry in commands.values():
        entry["command"] = entry["command"].replace(" -Werror ", " ")
        entry["command"] = entry["command"].replace(" -fno-schedule-insns ", " ")
        entry["command"] = re.sub(r"([\w-]+)-g\+\+ ", r"\g<0>--target=\1 ", entry["command"])
    database = build / "tidy" / "compile_commands.json"
    database.parent.mkdir(exist_ok=True)
    database.write_text(json.dumps(list(commands.values())))
    return database


def verdict_keys(database: Path) -> dict[Path, str]:
    """For each compiled source, the hash of what decides its verdict."""
    facts: defaultdict[Path, list[str]] = defaultdict(list)
    for entry in json.loads(database.read_text()):
        facts[Path(entry["file"])].append(entry["command"])
    scan = [SCAN_DEPS, f"--compilation-database={database}", "--format=experimental-full"]
    for unit in json.loads(subprocess.check_output(scan))["translation-units"]:
        for command in unit["commands"]:
            facts[Path(command["input-file"])] += map(fingerprint, map(Path, command["file-deps"]))

    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    keys = {}
    for source, lines in facts.items():
        lines += [version, fingerprint(CONFIGURATION)]
        text = "\n".join(sorted(line.replace(str(ROOT), "") for line in lines))
        keys[source] = hashlib.sha256(text.encode()).hexdigest()
    return keys


@dataclass
class Unit:
    """Sources that have the same flags, and define no name twice."""

    flags: list[str]
    sources: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def defined_names(source: Path) -> set[str]:
    """Roughly: the first name that a bracket or a value follows, on each unindented line."""
    definition = r"^(?!namespace)\w[^=({\n]*? \**(\w+) ?(?:[(\[{=]|: |final)"
    return set(re.findall(definition, source.read_text(), re.MULTILINE))


def form_units(database: Path, sources: Collection[Path]) -> list[Unit]:
    units: list[Unit] = []
    for entry in json.loads(database.read_text()):
        if (source := Path(entry["file"])) not in sources:
            continue
        flags, names = shlex.split(entry["command"].partition(" -o ")[0])[1:], defined_names(source)
        alike = (unit for unit in units if unit.flags == flags and source.suffix == ".cpp")
        roomy = (unit for unit in alike if len(unit.sources) < LARGEST_UNIT)
        if not (unit := next((unit for unit in roomy if unit.names.isdisjoint(names)), None)):
            units.append(unit := Unit(flags))
        unit.sources.append(source)
        unit.names |= names
    return sorted(units, key=lambda unit: -len(unit.sources))


@cache
def all_but(main_file_checks: bool) -> str:
    """The option that turns off either the main-file checks or the rest."""
    if main_file_checks:
        return "--checks=" + ",".join(f"-{check}*" for check in MAIN_FILE_CHECKS)
    listing = [TIDY, f"--config-file={CONFIGURATION}", "--list-checks"]
    enabled = subprocess.check_output(listing, text=True).partition(":")[2].split()
    return "--checks=" + ",".join(f"-{c}" for c in enabled if not c.startswith(MAIN_FILE_CHECKS))


def complaints(source: Path, flags: list[str], *options: str) -> str:
    """Empty if the source passes."""
    command = [TIDY, "--quiet", f"--config-file={CONFIGURATION}", *options, str(source), "--"]
    result = subprocess.run(command + flags, capture_output=True, text=True)
    return f"{result.stdout}{result.stderr}\n" if result.returncode else ""


def cleared_together(sources: list[Path], flags: list[str], scratch: Path) -> list[Path]:
    """Those that pass as one unit. The rest have faults, or only clash with another source."""
    while len(sources) > 1:
        joined = scratch / "unit.cpp"
        joined.write_text("".join(f'#include "{source}"\n' for source in sources))
        errors = complaints(joined, flags, all_but(main_file_checks=True))
        if not errors:
            return sources
        blamed = set(re.findall(r"^(.+?):\d+:\d+: error:", errors, re.MULTILINE))
        others = [source for source in sources if str(source) not in blamed]
        sources = others if others != sources else []
    return []


def precompiled(sources: list[Path], flags: list[str], scratch: Path) -> list[str]:
    """The flags, with the headers that any of the sources starts with parsed ahead."""
    header, parsed = scratch / "common.hpp", str(scratch / "common.pch")
    opening = re.compile(r'(?:(?://.*|#include [<"].*)?\n)*')
    header.write_text("".join(opening.findall(source.read_text())[0] for source in sources))
    compiler = [CLANG, *flags, "-w", "-fpch-instantiate-templates"]
    subprocess.run([*compiler, header, "-o", parsed], check=True)
    return [*flags, "-include-pch", parsed]


def main_file_option(source: Path) -> str:
    """Two of those checks walk every header, which is wasted on a source without their words."""
    has_aliases = re.search(r"\busing\b|\bnamespace\s+\w+\s*=", source.read_text())
    return all_but(main_file_checks=False) + ("" if has_aliases else ",-misc-unused-*")


def failures(unit: Unit) -> list[Path]:
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        flags = unit.flags
        cleared = cleared_together(unit.sources, flags, Path(folder))
        if len(cleared) >= SMALLEST_PRECOMPILED_UNIT:
            flags = precompiled(cleared, flags, Path(folder))
        for source in unit.sources:
            if source in cleared:
                errors = complaints(source, flags, main_file_option(source))
            else:
                errors = complaints(source, unit.flags)
            if errors:
                print(errors, flush=True)
                failed.append(source)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    database = write_database(options.build, options.files)
    keys = verdict_keys(database)
    unknown = {source for source, key in keys.items() if not (PASSES / key).exists()}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = set().union(*pool.map(failures, form_units(database, unknown)))
    PASSES.mkdir(parents=True, exist_ok=True)
    for source in unknown - failed:
        (PASSES / keys[source]).touch()
    print(f"{len(keys)} files: {len(unknown)} checked now, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
