"""Measuring label images that are there already, into the tables and the summary that a batch makes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage as ndi

from ..analysis import Analysis
from ..core.arrays import Array
from ..core.errors import SketchEdgesError
from ..core.image.planes import MAX_CHANNELS
from ..core.progress import Progress, part, silent
from ..core.settings.batch import MeasureSettings, RegionOutputs
from ..core.settings.detection import DetectSettings
from ..io.geometry import MICRON
from ..io.images import ImageFile, find_images, read_image, read_labels, stem_of
from ..io.images.masks import read_mask
from .figures import note_figures
from .folders import make_folder
from .identity import file_digest, is_among
from .masks import BatchMask, MaskFolder, open_masks
from .plan import checked_pixel_size
from .processing import make
from .products import tables_asked_for
from .provenance import describe_choices
from .records import Record, is_result
from .report import BatchReport, Outcome, Status
from .sources import Source, shortened_stems
from .summary import summarise

_LABELS_ENDING = re.compile(r"(\.ome)?[_-](regions|labels?|cp_masks|masks?|seg|segmentation|segmented)$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class _Plan:
    folder: Path
    settings: MeasureSettings
    images: Sequence[Path] | None
    is_one_pair: bool
    channel_axis: int | None
    spacing: list[float] | None
    unit: str
    masks: BatchMask | MaskFolder | None


def measure_files(
    inputs: Sequence[str],
    folder: Path,
    settings: MeasureSettings,
    *,
    images: str | None = None,
    channel_axis: int | None = None,
    spacing: list[float] | None = None,
    unit: str | None = None,
    mask: Path | None = None,
    invert_mask: bool = False,
    progress: Progress = silent,
) -> BatchReport:
    """Measure each label image, with the intensities of its namesake among the `images`."""
    masks, mask_files = open_masks(mask, invert_mask, find_images(inputs))
    files = list(dict.fromkeys(path for entry in inputs for path in _labels_in(entry, is_among(mask_files))))
    if not files:
        raise SketchEdgesError(f'Measuring needs labels, but "{inputs[0]}" gives only masks. Name the labels.')
    others = None if images is None else [path for path in find_images([images]) if not is_result(path)]
    spacing, unit = checked_pixel_size(spacing, unit or MICRON)
    plan = _Plan(
        masks=masks,
        folder=make_folder(folder),
        settings=settings,
        images=others,
        is_one_pair=len(files) == 1 and others is not None and len(others) == 1,
        channel_axis=channel_axis,
        spacing=spacing,
        unit=unit,
    )
    stems = shortened_stems(files, _image_stem)
    outcomes = {
        path: Outcome.of(
            partial(_measure, plan, path, stems[path], part(progress, at / len(files), (at + 1) / len(files)))
        )
        for at, path in enumerate(files)
    }
    summarise(plan.folder, {stems[path]: (path.name, outcomes[path]) for path in files}, settings.overwrite)
    return BatchReport.of(outcomes)


def _labels_in(entry: str, is_mask: Callable[[Path], bool]) -> list[Path]:
    """In a folder that also holds images or edge maps, the labels are those whose names say so."""
    found = [path for path in find_images([entry]) if not is_mask(path)]
    named = [path for path in found if _LABELS_ENDING.search(stem_of(path))]
    return named if named and Path(entry).is_dir() else found


def _image_stem(path: Path) -> str:
    return _LABELS_ENDING.sub("", stem_of(path)) or stem_of(path)


def _image_of(plan: _Plan, labels: Path) -> Path | None:
    if plan.images is None or plan.is_one_pair:
        return plan.images[0] if plan.images else None
    for stem in (stem_of(labels), _image_stem(labels)):
        found = [path for path in plan.images if stem_of(path) == stem]
        found = found if plan.settings.image_series else [path for path in found if not path.samefile(labels)]
        if len(found) > 1:
            raise SketchEdgesError(f'Both "{found[0]}" and "{found[1]}" could be its image. Rename one.')
        if found:
            return found[0]
    raise SketchEdgesError(f'Labels and images are paired by name, but no image is called "{_image_stem(labels)}".')


def _measure(plan: _Plan, path: Path, stem: str, progress: Progress) -> Status:
    progress(0.0, f"Measuring {path.name}")
    settings, image = plan.settings, _image_of(plan, path)
    mask = plan.masks.find(Source(path), stem) if isinstance(plan.masks, MaskFolder) else plan.masks
    choices = {
        "image": (image and file_digest(image), None),
        "channel_axis": (plan.channel_axis, None),
        "spacing": (plan.spacing, None),
        "unit": (plan.unit, MICRON),
        "mask": (mask and mask.digest, None),
    }
    for name in (name for name in settings.options() if name not in RegionOutputs.options()):
        choices[name] = getattr(settings, name), settings.options()[name].default
    entry = {"input": {"name": path.name, "digest": file_digest(path)}, "model": {}} | describe_choices(choices)
    outputs = {product.path(plan.folder, stem): product for product in tables_asked_for(settings)}
    with Record.claimed(plan.folder, stem, settings.overwrite) as record:
        missing = record.missing(dict.fromkeys(outputs, entry))
        if missing or record.undescribed(outputs):
            results = _analysis(plan, path, image, mask).results
            make(record, results, outputs, dict.fromkeys(missing, entry), progress)
            note_figures(record, results, outputs, (image or path).name)
    return "done" if missing else "skipped"


def _analysis(plan: _Plan, path: Path, image: Path | None, mask: BatchMask | None) -> Analysis:
    settings = plan.settings
    file = labels = _read_label_file(path, settings, "" if image else settings.axes)
    if image:
        file = read_image(image, series=settings.image_series, axes=settings.axes, channel_axis=plan.channel_axis)
    # Nothing is detected, and every channel is measured. The model only says that the image holds intensities.
    channels = [0] if "C" in file.axes and file.data.shape[file.axes.index("C")] > MAX_CHANNELS else None
    work = Analysis(
        file,
        image and "fast",
        settings=DetectSettings(volume=settings.volume),
        mask=mask and mask.area,
        channels=channels,
    )
    if plan.spacing:
        work.calibrate(plan.spacing, plan.unit)
    elif labels.unit and not file.unit:
        work.calibrate(labels.spacing[-2 - settings.volume :], labels.unit)
    work.take_labels(_numbered(np.asarray(labels.data), settings))
    return work


def _read_label_file(path: Path, settings: MeasureSettings, axes: str) -> ImageFile:
    file = read_image(path, series=settings.series, axes=axes, guess=True)
    values = np.asarray(file.data) if settings.series else read_labels(path)
    if file.channel_axis is not None and values.shape != file.planes().shape:
        # No palette, but it may be grey that was saved as colour.
        channels = np.moveaxis(values, file.channel_axis, 0)[list(file.planes().channels)]
        if (channels != (values := channels[0])).any():
            raise SketchEdgesError(
                f"Labels have one number a pixel, but this has colours or channels, in shape {file.data.shape}. "
                "Save the labels themselves, and not a picture of them."
            )
    elif file.channel_axis is not None and settings.binary != "ask" and len(np.unique(values)) == 2:
        values = np.asarray(read_mask(path)).astype(np.uint8)  # In a palette, white need not be the higher.
    return replace(file, levels=[values], geometry=file.geometry.without_channels())


def _numbered(values: Array, settings: MeasureSettings) -> Array:
    """Number the pieces of a black and white image. Which of the two they are is never guessed."""
    black, white = values == values.min(), values == values.max()  # A pixel classifier saves them as 1 and 2.
    if not (black ^ white).all():
        return values
    sides = np.zeros((3,) * values.ndim, bool)
    sides[(1,) * (values.ndim - 2 - settings.volume)] = ndi.generate_binary_structure(2 + settings.volume, 1)
    if settings.binary == "ask":
        planes = np.prod(values.shape[: values.ndim - 2 - settings.volume])
        if ndi.label(white, sides)[1] <= planes and ndi.label(black, sides)[1] <= 2 * planes:
            return values
        raise SketchEdgesError(
            "Labels have a number for each object, but this image is black and white. "
            f"Say which are the objects, with --binary white for {values.max()} or --binary black for {values.min()}."
        )
    return ndi.label(white if settings.binary == "white" else black, sides)[0]
