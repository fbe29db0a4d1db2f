"""Results with chosen scores, so that the right verdict is known beforehand."""

import json

import numpy as np

from kmx.store.codec import pack, pack_labels
from kmx.store.database import Database
from kmx.store.records import FAILED, MISSING, OK, REFUSED, Cell, DataInfo, Study, TrialRow
from kmx.store.results import Results

METRICS = {"sse": False, "ari": True, "accuracy": True, "seconds": False, "objective": None}


def cell(algorithm, dataset="iris", *, data=None, sweep=None, k=3, params=None, **content):
    """A metric's value is a list, one per seed, or a number for a deterministic method.

    In a list, FAILED, REFUSED or MISSING stands for such a trial.
    """
    extras = {
        key: content.pop(key) for key in ("labels", "outputs", "caveat", "digest") if key in content
    }
    data, sweep = data or {}, sweep or {}
    data_key = f"{dataset}{data}"
    once = all(np.isscalar(values) for values in content.values())
    key = f"{extras.get('digest', data_key)}{algorithm}{sweep}{k}{params}"
    record = Cell(key, dataset, algorithm, data, sweep, k, data_key, algorithm, params or {}, once)
    return record, {name: [v] if once else list(v) for name, v in content.items()}, extras


def made_up(*cells, claims=(), task="cluster", first_seed=0, folder=None):
    repeats = max([len(v) for _, scores, _ in cells for v in scores.values()], default=1)
    seeds = list(range(first_seed, first_seed + repeats))
    names = dict.fromkeys(name for _, scores, _ in cells for name in scores)
    datasets = {
        c.data_key: DataInfo(e.get("digest", c.data_key), 6, 4, 3, "none", e.get("caveat", ""))
        for c, _, e in cells
    }
    metrics = {name: METRICS.get(name) for name in names}
    records = [record for record, _, _ in cells]
    study = Study("Made up", task, {"claims": list(claims)}, seeds, metrics, records, datasets)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    database = Database(folder, write=True)
    database.save_study(study, {})
    for cell, scores, extra in cells:
        database.add((cell.key, row) for row in _rows(study.seeds_of(cell), scores, extra))
    return Results(database)


def _rows(seeds, scores, extras):
    for i, seed in enumerate(seeds):
        values = {name: v[i] if i < len(v) else MISSING for name, v in scores.items()}
        status = next((v for v in values.values() if isinstance(v, str)), OK)
        if status in (FAILED, REFUSED):
            yield TrialRow(seed, status, "it broke", "{}", None, None)
        elif status == OK:
            outputs = extras.get("outputs", {})
            outputs = outputs[i] if isinstance(outputs, list) else outputs
            labels = pack_labels(np.array(extras.get("labels", [0, 0, 1, 1, 2, 2])))
            yield TrialRow(seed, OK, None, json.dumps(values), labels, pack(outputs))
