"""Running a batch over dask.distributed. The workers read and write the files themselves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from distributed import Client, Future, WorkerPlugin, get_worker

from ..core.arrays import Window
from ..core.errors import SketchEdgesError
from ..core.image.planes import is_lazy
from ..core.progress import Progress
from ..core.tiling import tiles, whole
from ..core.version import DISTRIBUTION, installed_version
from ..edges.detection.detector import Detector
from ..edges.model_file import load_model
from ..io.images import MAX_EAGER_BYTES
from .plan import Plan
from .processing import SMALL_BYTES, Item, process, step_of
from .products import Maps, block_shape, detect_block
from .report import Outcome

_LOST = "The connection to the scheduler was lost. Run the same command again to resume."


class PlanHolder(WorkerPlugin):
    """Carries the plan and its model to each worker once, and to those that join later or replace one that died."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.version = plan, installed_version()


@dataclass(frozen=True)
class _Blocks:
    """What the blocks of one image share: its detector, less the model that the workers have, and its maps.

    The detector has the scale and the polarity settled, so no worker probes the image again.
    """

    detector_fields: dict[str, Any]
    layers: int
    """How many of the model's layers are in use, counted from its deepest base."""
    maps: Maps

    def shared(self) -> "_Blocks":
        """As a task's result, it travels to each worker once, and is made again if they all die."""
        return self


def run_on_cluster(plan: Plan, items: Sequence[Item], address: str, progress: Progress) -> dict[Item, Outcome]:
    """Give each small image to one worker, and then spread the blocks of each large one over all."""
    progress(0.0, "Connecting")
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SketchEdgesError(
            f'No dask scheduler answers at "{address}". Give the address that it printed, such as tcp://HOST:8786.'
        ) from error
    name = f"sketchedges-{uuid4().hex}"
    with client:
        # A function of the standard library, which a worker can run whatever it has installed.
        for worker, theirs in client.run(version, DISTRIBUTION, on_error="return").items():
            _require_same_version(worker, theirs if isinstance(theirs, str) else "none", installed_version())
        try:
            client.register_plugin(PlanHolder(plan), name=name)
        except Exception as error:  # Whatever unpickling raised over there.
            raise SketchEdgesError(
                f"The cluster could not load the batch ({error}). "
                f"Install {DISTRIBUTION} {installed_version()} for the scheduler and every worker."
            ) from error
        try:
            return _run(client, name, plan, items, progress)
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(name)


def _require_same_version(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise SketchEdgesError(
            f"Every worker needs the version of {DISTRIBUTION} that starts the batch, {ours}, but {worker} has "
            f"{theirs}. Install the same version everywhere."
        )


def _run(client: Client, name: str, plan: Plan, items: Sequence[Item], progress: Progress) -> dict[Item, Outcome]:
    # With files enough for every worker, splitting pays only for those that are too large to load.
    lazy_above = SMALL_BYTES if len(items) < max(2, len(client.nthreads())) else MAX_EAGER_BYTES
    futures = {client.submit(_process_file, name, item, lazy_above, pure=False): item for item in items}
    outcomes: dict[Item, Outcome] = {}
    for future in _completed(list(futures), lambda _: progress(len(outcomes) / len(items), "Waiting for the workers")):
        try:
            outcome = future.result()
        except Exception as error:  # As when a file has killed several workers in turn.
            outcome = Outcome.failure(error)
        if outcome.status != "postponed":
            outcomes[futures[future]] = outcome
    for item in [item for item in items if item not in outcomes]:
        if client.status != "running":
            raise SketchEdgesError(_LOST)
        report = step_of(progress, item, len(outcomes), len(items))
        outcomes[item] = process(plan, item, report, lazy_above=0, fill=partial(_fill, client, name))
    return outcomes


def _fill(client: Client, name: str, detector: Detector, maps: Maps, progress: Progress) -> None:
    windows = tiles(whole(detector.shape), block_shape(detector))
    parts = {"image": detector.image, "settings": detector.settings, "scale": detector.scale}
    blocks: Future = client.submit(_Blocks(parts, len(detector.model.layers), maps).shared, pure=False)
    futures = client.map(_store_block, windows, name=name, blocks=blocks, pure=False, key=f"block-{uuid4().hex}")
    try:
        for future in _completed(futures, lambda done: progress(done / len(windows), "Detecting")):
            future.result()
    finally:
        for future in futures:
            future.release()
        blocks.release()


def _completed(futures: Sequence[Future], heartbeat: Callable[[int], None]) -> Iterator[Future]:
    """Yield futures as they end. Unlike `as_completed`, this can be cancelled while none does."""
    ended: SimpleQueue[Future] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    done = 0
    while done < len(futures):
        heartbeat(done)
        try:
            future = ended.get(timeout=0.2)
        except Empty:
            continue
        if future.cancelled():
            raise SketchEdgesError(_LOST)
        yield future
        future.release()  # Or dask would do the work again if the worker died later.
        done += 1


def _plan(name: str) -> Plan:
    worker = get_worker()
    holder: Any = worker.plugins[name]
    _require_same_version(worker.address, version(DISTRIBUTION), holder.version)  # It may have joined since the start.
    if not holder.plan.folder.is_dir():
        raise SketchEdgesError(f'A worker cannot see "{holder.plan.folder}". Use a folder that all machines share.')
    return holder.plan


def _process_file(name: str, item: Item, lazy_above: int) -> Outcome:
    plan = _plan(name)
    if plan.needs_whole_image:
        return process(plan, item)
    return process(plan, item, lazy_above=lazy_above, postpone=lambda file: is_lazy(file.data))


def _store_block(window: Window, name: str, blocks: _Blocks) -> None:
    detector = Detector.bind(load_model(_plan(name).model).layers[-blocks.layers], **blocks.detector_fields)
    for stored, block in zip(blocks.maps.values(), detect_block(detector, blocks.maps, window), strict=True):
        # After a cancel the store is gone, and writing would bring its folder back.
        if not Path(stored.store.root).is_dir():
            raise SketchEdgesError(f'A worker cannot see "{stored.store.root}". Use a folder that all machines share.')
        stored[window] = block
