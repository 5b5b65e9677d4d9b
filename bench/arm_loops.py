"""Models the main loops of cpu_neon's matrix and depthwise kernels with llvm-mca.

Run `scripts/test aarch64` first. A loop's share of the peak is the time that its multiplies alone
would take, over the time that the whole loop takes. The model has no cache misses, and predicts
every branch. Exits with 1 if a loop spills a vector, or if a matrix kernel's widest tile is below
90% on a Neoverse core.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

OBJDUMP, MCA = "aarch64-linux-gnu-objdump", "llvm-mca-19"
CORES = {
    "cortex-a55": ("neon", "dotprod"),
    "neoverse-n1": ("neon", "dotprod"),
    "neoverse-v2": ("neon", "dotprod", "i8mm"),
}
LEAST_SHARE = 0.9
ITERATIONS = 30

MULTIPLY = re.compile(r"(fmla|smlal2?|udot|sudot|usdot|usmmla)\s")
BRANCH = re.compile(r"(b|b\.\w+|[ct]bn?z)\s.*?([0-9a-f]+) <.*")
SPILL = re.compile(r"(ld|st)\w+\s+[qd]\d.*\[(sp|x29)\b")
TYPES = {"float": "float32", "short": "int16", "unsigned char": "uint8"}
# From a function's name to its kind and its tile. Variants that differ in their epilogue share one.
KERNELS = {
    r"gemm_tiles<([\w ]+), (\d), (\d), false": "matrix {0} {1}x{2}",
    r"layered_product<([\w ]+), (\d), (\d)": "winograd {0} {1}x{2}",
    r"paired_tiles<(\d)": "paired uint8 6x{0}",
    r"sliding_tiles<([\w ]+), (\d), (\d)": "depthwise {0} shape {1}, {2} pixels",
}
WIDEST = re.compile(r"(matrix|winograd|paired) (float32 6|uint8 6|int16 4)x4")

Code = dict[int, str]


@dataclass
class Loop:
    instructions: list[str]

    @property
    def multiplies(self) -> list[str]:
        return list(filter(MULTIPLY.match, self.instructions))

    @property
    def spills(self) -> int:
        return len(list(filter(SPILL.match, self.instructions)))

    def share(self, core: str) -> float:
        form = re.sub(r"\[\d\]", "[0]", re.sub(r"v\d+", "v0", self.multiplies[0]))
        return len(self.multiplies) * least_cycles(form, core) / cycles(self.instructions, core)


def cycles(instructions: list[str], core: str) -> float:
    source = "\n".join(["again:", *instructions, ""])
    command = [MCA, "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    command += ["-instruction-info=0", "-resource-pressure=0"]
    report = subprocess.check_output(command, input=source, text=True)
    return float(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS


@cache
def least_cycles(multiply: str, core: str) -> float:
    """For each of many such multiplies that do not depend on each other."""
    independent = [multiply.replace("v0", f"v{number}", 1) for number in range(8, 32)] * 4
    return cycles(independent, core) / len(independent)


def functions(path: Path) -> Iterator[tuple[str, Code]]:
    listing = subprocess.check_output([OBJDUMP, "-dC", "--no-show-raw-insn", path], text=True)
    for name, body in re.findall(r"^\w+ <(.*)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        lines = re.findall(r"^ *(\w+):\t(.*)", body, re.MULTILINE)
        yield name, {int(address, 16): text for address, text in lines}


def loop_closed_by(code: Code, start: int, end: int) -> Loop | None:
    """The way from `start` to the branch at `end` that takes no other conditional branch."""
    path: dict[int, str] = {}
    address = start
    while address in code and address not in path and code[address] != "ret":
        branch = BRANCH.fullmatch(code[address])
        path[address] = re.sub(r"[0-9a-f]+ <.*", "again", code[address])
        if address == end:
            return Loop(list(path.values()))
        address = int(branch[2], 16) if branch and branch[1] == "b" else address + 4
    return None


def main_loop(code: Code) -> Loop | None:
    """The loop with the most multiplies, of those in which they are nearly densest."""
    loops = []
    for address, text in code.items():
        if (branch := BRANCH.fullmatch(text)) and (target := int(branch[2], 16)) < address:
            loop = loop_closed_by(code, target, address)
            if loop and loop.multiplies:
                loops.append((len(loop.multiplies) / len(loop.instructions), loop))
    best = max((density for density, _ in loops), default=0)
    dense = (loop for density, loop in loops if density > 0.97 * best)
    return max(dense, key=lambda loop: len(loop.multiplies), default=None)


def kernels(build: Path, isa: str) -> dict[str, list[Loop]]:
    found: dict[str, list[Loop]] = {}
    for path in build.glob(f"plugins/cpu_neon/CMakeFiles/tenon_kernels_{isa}.dir/**/*.o"):
        for name, code in functions(path):
            for pattern, label in KERNELS.items():
                if match := re.search(pattern, name):
                    loop = main_loop(code) or sys.exit(f"found no loop in {name}")
                    key = label.format(*(TYPES.get(part, part) for part in match.groups()))
                    found.setdefault(key, []).append(loop)
    return found or sys.exit(f"there are no {isa} kernels in {build}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build/aarch64"))
    parser.add_argument("--only", default="", help="a regular expression for kernels' names")
    options = parser.parse_args()

    failed = False
    print(f"{'kernel':48}{'spills':>7}", *(f"{core:>12}" for core in CORES))
    for isa in CORES["neoverse-v2"]:
        for name, variants in sorted(kernels(options.build, isa).items()):
            if not re.search(options.only, f"{isa} {name}"):
                continue
            spills = max(loop.spills for loop in variants)
            loop = max(variants, key=lambda loop: len(loop.instructions))
            shares = {core: loop.share(core) for core, sets in CORES.items() if isa in sets}
            cells = (f"{shares[core]:12.0%}" if core in shares else " " * 12 for core in CORES)
            print(f"{isa:8}{name:40}{spills:7}", *cells, flush=True)
            slowest = min(share for core, share in shares.items() if core.startswith("neoverse"))
            failed |= spills > 0 or (bool(WIDEST.match(name)) and slowest < LEAST_SHARE)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
