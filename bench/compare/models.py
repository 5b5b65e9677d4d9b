"""The models to compare on: a user's files, or a suite's table. suite.toml explains the keys."""

import hashlib
import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

CACHE = Path(os.environ.get("TENON_COMPARE_CACHE", Path.home() / ".cache/tenon-compare")).resolve()


@dataclass
class Model:
    name: str
    group: str = "models"
    file: Path | None = None
    hub: str = ""
    quantise: bool = False
    timed: bool = True
    shapes: dict[str, list[int]] = field(default_factory=dict)
    ranges: dict[str, list[float]] = field(default_factory=dict)
    vary: list[int] = field(default_factory=list)
    photograph: Path | None = None

    def labels(self) -> set[str]:
        """The words that select this model."""
        return {self.name, self.group, self.file.suffix[1:] if self.file else "hub"}

    def workspace(self, path: Path) -> Path:
        """A folder for what is derived from the file; a new one if it, or this package, changes."""
        sources = [path, *sorted(Path(__file__).parent.glob("*.py"))]
        stamps = [(source.resolve(), source.stat().st_mtime_ns) for source in sources]
        folder = CACHE / hashlib.sha256(repr((self, stamps)).encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def load_suite(table: Path) -> list[Model]:
    entries = tomllib.loads(table.read_text(encoding="utf-8-sig"))
    folder = table.parent / entries.pop("folder", ".")
    photograph = table.parent / entries.pop("photograph", ".")
    models = []
    for name, entry in entries.items():
        if not isinstance(entry, dict) or ("file" in entry) == ("hub" in entry):
            raise ValueError(f"'{name}' must be a table with either a file or a hub name")
        if "file" in entry:
            entry["file"] = (folder / entry["file"]).absolute()
        models.append(Model(name, photograph=photograph if photograph.is_file() else None, **entry))
    return models


def select(suite: list[Model], labels: set[str], timing: bool) -> list[Model]:
    """The models that have any of the labels; without labels, all that suit the measurement."""
    if unknown := labels.difference(*(model.labels() for model in suite)):
        raise ValueError(f"no such model or group: {', '.join(sorted(unknown))}")
    if labels:
        return [model for model in suite if model.labels() & labels]
    return [model for model in suite if model.timed or not timing]
