"""Takes a plan to another machine, with the modules and files of the user's agents.

A spec carries its own model, and an object its state. What is left to send is the user's code, and
the files that this opens by itself.
"""

import importlib
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cloudpickle

from otonakodomo_agents import Spec, identify
from otonakodomo_env import __version__

from .entrants import Entrant
from .plan import Plan


class Shipment(NamedTuple):
    """All that a node is sent."""

    version: str
    plan: bytes  # it can be unpickled only once the modules are there
    project: dict[str, bytes]  # modules by their import paths, and the data that lies among them
    named: dict[Path, bytes]  # the files that parameters of the user's code name


def pack(plan: Plan) -> Shipment:
    project: dict[str, bytes] = {}
    named: dict[Path, bytes] = {}
    for entrant in plan.involved:
        project |= {name: path.read_bytes() for name, path in _project_of(entrant).items()}
        if isinstance(spec := entrant.spec, Spec):
            named |= {spec.files[text]: spec.files[text].read_bytes() for text in spec.digests}
    return Shipment(__version__, cloudpickle.dumps(plan), project, named)


def _project_of(entrant: Entrant) -> dict[str, Path]:
    """Its modules, and what they open below their own folder or below the working folder."""
    files = dict(entrant.identity.modules)
    roots = [path.parents[name.count("/")] for name, path in files.items()]
    if isinstance(entrant.spec, Spec):
        roots.append(entrant.spec.folder)
    for path in entrant.pinned:
        for root in filter(path.is_relative_to, roots):
            relative = path.relative_to(root)
            if ".." not in relative.parts:
                files[relative.as_posix()] = path
    return files


@contextmanager
def unpacked(shipment: Shipment) -> Iterator[Plan]:
    """The plan, with agents that are the sender's whatever this machine has under their names.

    Its own copy of the project is used if that is the same, for there may be more data in it.
    """
    if shipment.version != __version__:
        raise ValueError(f"a node has otonakodomo-env {__version__}, not {shipment.version}")
    import_path = list(sys.path)
    with tempfile.TemporaryDirectory() as temporary:
        project = _own_copy(shipment)
        if project is None:
            project = Path(temporary, "project")
            for name, data in shipment.project.items():
                _put(project / name, data)
        sys.path.insert(0, str(project))
        _forget(shipment)
        try:
            plan: Plan = pickle.loads(shipment.plan)
            arrived = [
                _arrived(entrant, shipment, project, Path(temporary, str(index)))
                for index, entrant in enumerate(plan.involved)
            ]
            _check_shipped_weights(plan)
            yield plan.with_involved(arrived)
        finally:
            sys.path[:] = import_path
            _forget(shipment)


def _own_copy(shipment: Shipment) -> Path | None:
    """A folder of this machine that has all the project's files, as they were sent."""
    for folder in [Path.cwd(), *map(Path, sys.path)]:
        if all(_holds(folder / name, data) for name, data in shipment.project.items()):
            return folder.absolute()
    return None


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data


def _put(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _forget(shipment: Shipment) -> None:
    """A worker serves one task after another, and must not keep an earlier one's modules."""
    sources = [name for name in shipment.project if name.endswith(".py")]
    packages = {name.removesuffix(".py").partition("/")[0] for name in sources}
    for module in list(sys.modules):
        if module.partition(".")[0] in packages:
            del sys.modules[module]
    importlib.invalidate_caches()


def _arrived(entrant: Entrant, shipment: Shipment, project: Path, folder: Path) -> Entrant:
    """The entrant as it is made here: in `project`, and with the files that it names in `folder`.

    Any other file that it opens must be on this machine too, and be the same.
    """
    spec = entrant.spec
    if not isinstance(spec, Spec):
        return entrant
    sent = {*_project_of(entrant).values(), *spec.files.values()}
    pinned = {path: digest for path, digest in entrant.pinned.items() if path not in sent}
    places = {}
    for number, text in enumerate(spec.digests):
        path = spec.files[text]
        is_run = Path(text).name != path.name  # the text names the folder of the file
        here = project / text / path.name if is_run else project / text
        if not _holds(here, shipment.named[path]):
            here = folder / str(number) / path.name
            _put(here, shipment.named[path])
            places[text] = str(here.parent if is_run else here)
    parameters = {
        key: places.get(value, value) if isinstance(value, str) else value
        for key, value in spec.parameters.items()
    }
    spec = spec.changed(parameters=parameters, folder=project, digests={})
    return entrant._replace(spec=spec, pinned=pinned)


def _check_shipped_weights(plan: Plan) -> None:
    """Two installations of one version may still differ."""
    for entrant in plan.involved:
        is_built_in = entrant.identity.built_in and isinstance(entrant.spec, Spec)
        if is_built_in and identify(entrant.spec, plan.rules).digest != entrant.identity.digest:
            raise ValueError(f"on a node, {entrant.name} has other weights than here")
