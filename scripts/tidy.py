"""Runs clang-tidy on those of the given files that the build compiles, and remembers passes.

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
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

# Earlier versions match every check against the system headers too, which takes most of their time.
TIDY, SCAN_DEPS, CLANG = "clang-tidy-22", "clang-scan-deps-22", "clang++-22"
ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon-tidy"
COMMON_HEADERS = "algorithm cmath filesystem functional map memory mutex ranges unordered_map"
# Precompiling them costs what it saves on about this many files.
FILES_PER_PRECOMPILATION = 4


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
    # With this flag clang would refuse GCC's own warning options. Warnings fail without it too.
    for entry in commands.values():
        entry["command"] = entry["command"].replace(" -Werror ", " ")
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
        configurations = (folder / ".clang-tidy" for folder in source.parents)
        lines += [version, *(fingerprint(path) for path in configurations if path.exists())]
        text = "\n".join(sorted(line.replace(str(ROOT), "") for line in lines))
        keys[source] = hashlib.sha256(text.encode()).hexdigest()
    return keys


def precompile_headers(database: Path, sources: Collection[Path]) -> None:
    """Has the C++ sources that share their flags share one parse of the common headers too."""
    entries = json.loads(database.read_text())
    by_flags = defaultdict(list)
    for entry in entries:
        if Path(entry["file"]) in sources and entry["file"].endswith(".cpp"):
            by_flags[entry["command"].partition(" -o ")[0]].append(entry)
    header = database.with_name("common.hpp").resolve()
    header.write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS.split()))
    for index, (flags, group) in enumerate(by_flags.items()):
        if len(group) <= FILES_PER_PRECOMPILATION:
            continue
        parsed = header.with_suffix(f".{index}.pch")
        compiler = [CLANG, *shlex.split(flags)[1:], "-w", "-fpch-instantiate-templates"]
        subprocess.run([*compiler, header, "-o", parsed], check=True)
        for entry in group:
            entry["command"] += f" -include-pch {shlex.quote(str(parsed))}"
    database.write_text(json.dumps(entries))


def passes(build: Path, source: Path, key: str) -> bool:
    result = subprocess.run([TIDY, "--quiet", "-p", build, source], capture_output=True, text=True)
    if result.returncode == 0:
        (PASSES / key).touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    database = write_database(options.build, options.files)
    keys = verdict_keys(database)
    unknown = {source: key for source, key in keys.items() if not (PASSES / key).exists()}
    precompile_headers(database, unknown)
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(partial(passes, database.parent), unknown, unknown.values()))
    print(f"{len(keys)} files: {len(verdicts)} checked now, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
