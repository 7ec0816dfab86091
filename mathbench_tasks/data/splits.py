"""Loading a split through `datasets`, at the revision that was asked for and no other."""

from collections.abc import Collection, Mapping
from typing import Any

from mathbench_tasks.errors import DataError

# Arguments of `load_dataset` that say how to load, not what.
_NOT_FOR_BUILDERS = ("trust_remote_code", "keep_in_memory", "num_proc", "save_infos", "verification_mode")


def find_builder(path: str, name: str | None, arguments: Mapping[str, Any]) -> Any:
    """What `load_dataset(path, name, **arguments)` would load. For a Hub set, its `hash` is the commit."""
    from datasets import load_dataset_builder

    kept = {key: value for key, value in arguments.items() if key not in _NOT_FOR_BUILDERS}
    builder = load_dataset_builder(path, name, **kept)
    # When the Hub fails, `datasets` takes whichever revision it cached last, and only logs that.
    if builder.name == "cache" and not builder.hash.startswith(revision := str(arguments.get("revision") or "")):
        raise DataError(f"The Hub is out of reach, and `datasets` has cached revision {builder.hash}, not {revision}.")
    return builder


def load_split(builder: Any, split: str | None, arguments: Mapping[str, Any]) -> Any:
    passed = ("download_mode", "verification_mode", "num_proc", "storage_options")
    builder.download_and_prepare(**{key: arguments[key] for key in passed if key in arguments})
    return builder.as_dataset(split=split if split and "[" in split else pick_split(split, builder.info.splits))


def pick_split(wanted: str | None, splits: Collection[Any]) -> str:
    """The split that was named; else the only one, or else `test`."""
    names = list(map(str, splits))
    if (wanted := wanted or (names[0] if len(names) == 1 else "test")) not in names:
        raise DataError(f'The data has no split "{wanted}". Set test_split to one of {", ".join(names)}.')
    return wanted
