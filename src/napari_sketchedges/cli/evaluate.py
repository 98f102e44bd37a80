"""`sketchedges evaluate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..core.settings.evaluation import EvaluateSettings
from ..core.settings.training import Kind
from .flags import Switch, flags_of, require_new, require_partners
from .terminal import running


def evaluate(
    edges: Path,
    truth: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    objects: Switch = False,
    kind: Kind | None = None,
    complete: Annotated[bool | None, Parameter(negative="--no-complete")] = None,
    masks: Path | None = None,
    thin: bool = False,
    volume: Switch = False,
    overwrite: bool = False,
    settings: Annotated[EvaluateSettings, flags_of(EvaluateSettings)] = EvaluateSettings(),
) -> None:
    """Score edge maps against true boundaries: ODS, OIS and AP. With --objects, score labels.

    Parameters
    ----------
    edges
        A thin edge map, or a folder of them, such as the output of "sketchedges detect". With --objects, labels.
    truth
        The truth, or a folder of it, named like the maps: images, or BSDS .mat files.
    output
        A folder for the precision-recall curve, as CSV and as a plot, and for each image's scores.
    objects
        Score labels, such as those of "detect --regions": F1, splits, merges and the adapted Rand error.
    kind
        What the truth is. By default it is outlines or, with --objects, regions.
    complete
        The truth shows every boundary, as outlines do by default. Otherwise only the annotated area is scored.
        With --objects, 0 in the true regions is background, unless --no-complete says that it is unlabelled.
    masks
        A folder of masks, named like the maps. Only what is inside them is scored.
    thin
        Thin the maps first, as the soft maps of other tools need.
    volume
        With --objects, the last three axes are a volume.
    overwrite
        Replace the tables and the plot if they exist.
    """
    require_partners(("--volume", volume, "--objects", objects))
    from ..batch.scoring import score_files, score_label_files

    if objects:
        from ..io.scores import write_object_scores_csv

        require_new(overwrite, table := output and output / "object_scores.csv")
        with running() as progress:
            names, counted = score_label_files(
                edges,
                truth,
                masks,
                kind or "regions",
                complete=complete is not False,
                volume=volume,
                settings=settings,
                progress=progress,
            )
            if table:
                write_object_scores_csv(table, counted, names)
        print(f"{counted}  ({len(names)} image{'s' * (len(names) != 1)})")
        return
    curve, per_image, plot = (output / name if output else None for name in ("curve.csv", "images.csv", "curve.png"))
    require_new(overwrite, curve, per_image, plot)
    with running() as progress:
        names, scores = score_files(
            edges, truth, masks, kind or "outlines", complete=complete, thin=thin, settings=settings, progress=progress
        )
        if curve and per_image and plot:
            from ..io.scores import write_image_scores_csv, write_scores_csv, write_scores_plot

            write_scores_csv(curve, scores)
            write_image_scores_csv(per_image, scores, names)
            write_scores_plot(plot, {edges.absolute().name: scores})
    print(
        f"ODS {scores.ods:.4f}  OIS {scores.ois:.4f}  AP {scores.ap:.4f}  "
        f"(best threshold {scores.threshold:.3g}, {len(names)} image{'s' * (len(names) != 1)})"
    )
