"""`--set KEY=VALUE`: change a config without editing it."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from kmx.core.errors import InputError, unknown
from kmx.data.spec import SOURCE_KEYS, DataSpec, source_key
from kmx.experiment.config.document import Document
from kmx.experiment.config.schema import Config, as_entries

SECTIONS = ("datasets", "algorithms")
LISTS = (*SECTIONS, "metrics", "k", "seeds")
# Setting a key drops those that it contradicts.
RIVALS = {
    "repeats": ["seeds"],
    "seed": ["seeds"],
    "seeds": ["seed", "repeats"],
    **dict.fromkeys((*SOURCE_KEYS, "each"), (*SOURCE_KEYS, "each", "sha256", "caveat")),
    "url": (*SOURCE_KEYS, "each", "caveat"),
}


def override(config: dict[str, Any], assignment: str, document: Document) -> None:
    """KEY is a top-level key, `SECTION.key` for every entry, or `SECTION.ENTRY.key` for one."""
    origin = f"--set {assignment}"
    key, has_value, text = assignment.partition("=")
    top, *below = key.strip().split(".")
    top = top + "s" if top + "s" in (*SECTIONS, "metrics") else top
    if below and top not in SECTIONS:  # An entry's name says which section it is in.
        homes = [each for each in SECTIONS if _matching(as_entries(config.get(each)), top)]
        top, below = (homes[0], [top, *below]) if homes else (top, below)
    if not has_value or not all([top, *below]) or (below and top not in SECTIONS):
        raise InputError(
            f"{origin}: expected KEY=VALUE, such as repeats=5, datasets=iris, "
            "datasets.scale=zscore or algorithms.kmeans.max_iter=10."
        )
    if top not in Config.names() and not get_close_matches(top, Config.names(), cutoff=0.8):
        section = "datasets" if top in DataSpec.names() else "algorithms"
        raise InputError(
            f"{origin}: a config has no key {top!r}. For a key of its {section}, write "
            f"{section}.{assignment}. A config's own keys are: {', '.join(Config.names())}."
        )
    is_list = below[-1] == "k" or "sweep" in below[:-1] if below else top in LISTS
    if is_list and "," in text and not set(text) & set("[{") and not Path(text[:200]).is_file():
        text = f"[{text}]"  # Brackets need quoting in a shell.
    if not below:
        for place in [place for place in document.origins if place[0] in (top, top[:-1])]:
            del document.origins[place]
        document.origins[top,] = origin
        _set_top_level(config, top, document.read(text, (top,), origin))
        return
    entries = config[top] = as_entries(config.get(top))
    try:
        chosen = _choose(entries, ".".join(below[:-1]).removesuffix("sweep").rstrip("."))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    for index in chosen:
        place = (top, index, below[-1])
        change = {below[-1]: document.read(text, place, origin)}
        document.origins[place] = origin
        document.origins.setdefault(place[:2], origin)
        document.origins.setdefault(place[:1], origin)
        change = _from_here(change) if top == "datasets" else change
        entries[index] = _changed(entries[index], change, sweeps="sweep" in below[:-1])


def _set_top_level(config: dict[str, Any], key: str, value: Any) -> None:
    if key == "seed" and isinstance(config.get("seeds"), list):
        config["repeats"] = len(config["seeds"])
    for rival in RIVALS.get(key, []):
        config.pop(rival, None)
    if key == "datasets":
        value = [_from_here(entry) for entry in as_entries(value)]
    if key == "k":
        for section in SECTIONS:
            config[section] = [_without(entry, ["k"]) for entry in as_entries(config.get(section))]
    config[key] = value


def _names(entries: list[dict[str, Any]]) -> list[str]:
    keys = ("as", "name", "use", "path", "suite", "openml", "recipe")
    return [next((str(entry[key]) for key in keys if key in entry), "") for entry in entries]


def _matching(entries: list[dict[str, Any]], selector: str) -> list[int]:
    """The entries with this name: as written, or just their function's or their file's."""
    return [
        at
        for at, name in enumerate(_names(entries))
        if selector in (name, name.rpartition(":")[2], Path(name).stem)
    ]


def _choose(entries: list[dict[str, Any]], selector: str) -> list[int]:
    """The entries with this name, the one at this position (from 1), or all of them."""
    positions = [str(at + 1) for at in range(len(entries))]
    by_position = [at for at, position in enumerate(positions) if selector in ("", position)]
    if chosen := by_position or _matching(entries, selector):
        return chosen
    raise unknown("entry", selector, [*_names(entries), *positions])


def _changed(entry: dict[str, Any], change: dict[str, Any], sweeps: bool) -> dict[str, Any]:
    entry = _without(entry, [*change, *(rival for key in change for rival in RIVALS.get(key, []))])
    return entry | ({"sweep": entry.get("sweep", {}) | change} if sweeps else change)


def _without(entry: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    kept = {key: value for key, value in entry.items() if key not in keys}
    if isinstance(kept.get("sweep"), dict):
        kept["sweep"] = _without(kept["sweep"], keys)
    return kept


def _from_here(entry: dict[str, Any]) -> dict[str, Any]:
    """A path typed on the command line starts from the current folder, not the config's."""
    if isinstance(name := entry.get("name"), str) and "path" not in entry:
        source = {"path": name} if set(name) & set("./\\") else source_key(name)
        entry = _without(entry, ["name"]) | source
    paths = [key for key in ("path", "labels", "each") if isinstance(entry.get(key), str)]
    return entry | {key: str(Path(entry[key]).expanduser().absolute()) for key in paths}
