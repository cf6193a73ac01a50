"""Takes a plan to another machine, with the files and modules of its agents."""

import dataclasses
import importlib
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cloudpickle

from otonakodomo_agents import split_spec
from otonakodomo_env import __version__

from .plan import Entrant, Plan, entrants_from


class Shipment(NamedTuple):
    version: str
    plan: bytes  # it can be unpickled only once the modules are there
    files: dict[str, bytes]  # by their text in a spec
    modules: dict[str, bytes]  # by their import paths


def pack(plan: Plan) -> Shipment:
    identities = [entrant.identity for entrant in plan.involved]
    files = {text: path.read_bytes() for i in identities for text, path in i.files.items()}
    modules = {name: path.read_bytes() for i in identities for name, path in i.modules.items()}
    return Shipment(__version__, cloudpickle.dumps(plan), files, modules)


@contextmanager
def unpacked(shipment: Shipment) -> Iterator[Plan]:
    """The plan, with agents that are the sender's whatever this machine has under their names.

    Its own copies are used if they are the same, for there may be data beside them.
    """
    if shipment.version != __version__:
        raise ValueError(f"a node has otonakodomo-env {__version__}, not {shipment.version}")
    with tempfile.TemporaryDirectory() as temporary:
        root, before = Path(temporary), list(sys.path)
        if not all(_own_copy(name) == data for name, data in shipment.modules.items()):
            for name, data in shipment.modules.items():
                _put(root / "modules" / name, data)
            sys.path.insert(0, str(root / "modules"))
        _forget(shipment)
        try:
            plan = pickle.loads(shipment.plan)
            here = [
                _relocated(entrant, shipment, root / str(index), plan)
                for index, entrant in enumerate(plan.involved)
            ]
            judge = here.pop() if plan.judge else None
            yield dataclasses.replace(plan, entrants=tuple(here), judge=judge)
        finally:
            sys.path[:] = before
            _forget(shipment)


def _own_copy(name: str) -> bytes | None:
    paths = (Path(folder, name) for folder in [*sys.path, ""])
    return next((path.read_bytes() for path in paths if path.is_file()), None)


def _forget(shipment: Shipment) -> None:
    """A worker serves one task after another, and must not keep an earlier one's modules."""
    packages = {name.replace("/", ".").partition(".")[0] for name in shipment.modules}
    for module in [module for module in sys.modules if module.partition(".")[0] in packages]:
        del sys.modules[module]
    importlib.invalidate_caches()


def _put(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _relocated(entrant: Entrant, shipment: Shipment, folder: Path, plan: Plan) -> Entrant:
    spec, places = entrant.spec, {}
    for number, (text, path) in enumerate(entrant.identity.files.items()):
        if not path.is_file() or path.read_bytes() != shipment.files[text]:
            _put(file := folder / str(number) / path.name, shipment.files[text])
            places[text] = str(file if Path(text).name == path.name else file.parent)
    if places:
        name, parameters = split_spec(spec)
        values = {k: places.get(v, v) if isinstance(v, str) else v for k, v in parameters.items()}
        given = ",".join(f"{key}={value!r}" for key, value in values.items())
        spec = places.get(name, name) + f":{given}" * bool(given)
    (here,) = entrants_from({entrant.name: spec}, plan.rules)
    if entrant.identity.built_in and here.identity.digest != entrant.identity.digest:
        raise ValueError(f"on a node, {entrant.name} has other weights than here")
    return here
