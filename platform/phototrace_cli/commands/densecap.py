"""`phototrace train densecap`, `synth regions`, `synth forgeries` and `eval densecap`."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace.errors import InputError
from phototrace.progress import Progress
from phototrace_cli.commands.check import CaptionerOption
from phototrace_cli.groups import evaluate, synth, train
from phototrace_cli.output import (
    JsonOption,
    console,
    errors,
    plain,
    print_json,
    print_table,
    progress_bars,
    warn_skipped,
)
from phototrace_cli.training_options import ConfigFile, Cpus, Fresh, Gpus, Steps, Storage, Workers, print_run

if TYPE_CHECKING:
    from phototrace.captioning.genome.reading import RegionSet
    from phototrace_app.evaluating.eval_densecap import DenseEvaluation

Regions = Annotated[Path, typer.Argument(help="A folder in Visual Genome's layout.")]
NewFolder = Annotated[Path, typer.Argument(help="A new folder, which gets Visual Genome's layout.")]
Images = Annotated[list[Path] | None, typer.Option(help="A folder of its images that lies elsewhere. Repeat for more.")]
Splits = Annotated[Path | None, typer.Option(help='Image ids as JSON: {"train": [...], "val": [...], "test": [...]}.')]


@train.command("densecap")
def train_model(
    regions: Regions,
    finetune: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Fine-tune this model (densecap, an id or a folder) on captioned forgeries."
        ),
    ] = None,
    genuine: Annotated[Path | None, typer.Option(help="Genuine regions to show in turn with the forgeries.")] = None,
    rule_set: Annotated[str, typer.Option("--set", help="The rule set that the captions go into.")] = "densecap",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also write the model to this folder.")] = None,
    images: Images = None,
    splits: Splits = None,
    preset: Annotated[
        str | None, typer.Option(help="small (the default), siglip as ships, or paper for VGG-16.")
    ] = None,
    captions: Annotated[Path | None, typer.Option(help="For --preset siglip: text with a caption a line.")] = None,
    config: ConfigFile = None,
    steps: Steps = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    workers: Workers = 1,
    cpus: Cpus = None,
    gpus: Gpus = None,
    storage: Storage = None,
    fresh: Fresh = False,
    credit: Annotated[str | None, typer.Option(help="Whose data this is, for the rules and the model's card.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a dense captioner with Ray Train. Its captions become Normal Rules, or with --finetune Abnormal Rules."""
    from phototrace.captioning.densecap.architecture import KIND
    from phototrace.models.folder import read_card
    from phototrace_app.models import export_model
    from phototrace_training.config import choose_config
    from phototrace_training.densecap.config import FINETUNING, PRESETS

    if output and output.is_file():
        raise InputError(f"{output} is a file; --output names a folder")
    base = _model_folder(finetune) if finetune else None
    presets, usual = (FINETUNING, read_card(base, KIND).network) if base else (PRESETS, "small")
    chosen = choose_config(presets, preset or usual, config, steps=steps, learning_rate=learning_rate, seed=seed)
    data = _open_set(regions, images, None if genuine else splits, "train")
    mixed_in = _open_set(genuine, images, splits, "train") if genuine else None

    from phototrace_training.densecap.train import Lesson, train_densecap
    from phototrace_training.job import Job

    notes = {"command": shlex.join(["phototrace", *sys.argv[1:]]), "credit": credit}
    with progress_bars() as progress:
        job = Job(workers, cpus, gpus, storage, fresh, notes, progress)
        run = train_densecap(Lesson(data, base, mixed_in, rule_set, captions), chosen, job, _tell)
    print_run(run, as_json)
    if output and run.model_id:
        export_model(run.model_id, output)


@synth.command("regions")
def synth_regions(
    photos: Annotated[Path, typer.Argument(help="A folder of genuine photos.")],
    folder: NewFolder,
    captioner: CaptionerOption = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Label only the first photos, by name.")] = None,
) -> None:
    """Label photos with a captioner, to train a DenseCap on. A rerun captions only what is new."""
    with progress_bars() as progress:
        images, regions = _label(photos, folder, captioner, limit, progress)
    console.print(plain(f"Wrote {regions:,} model-labelled regions of {images:,} photos to {folder}"), soft_wrap=True)


@synth.command("forgeries")
def synth_forgeries(
    source: Annotated[Path, typer.Argument(help="A folder in Visual Genome's layout, or of photos to label first.")],
    folder: NewFolder,
    count: Annotated[int, typer.Option(min=1, max=1_000_000, help="Forgeries to make.")] = 113,
    rule_set: Annotated[str, typer.Option("--set", help="The rule set that says what belongs where.")] = "default",
    oddness: Annotated[float, typer.Option(help="A pair must be e to this power times rarer than by chance.")] = 1.5,
    images: Images = None,
    splits: Splits = None,
    captioner: CaptionerOption = None,
    seed: int = 0,
) -> None:
    """Cut objects out of photos, paste them where the Normal Rules say that they do not belong, and caption them."""
    from phototrace.captioning.genome.layout import REGIONS_FILE
    from phototrace.captioning.genome.writing import check_new
    from phototrace_training.densecap.forgeries import make_forgeries

    check_new(folder)
    with progress_bars() as progress, tempfile.TemporaryDirectory() as labelled:
        if source.is_dir() and not (source / REGIONS_FILE).exists():
            _label(source, Path(labelled), captioner, None, progress)
            source = Path(labelled)
        regions = _open_set(source, images, splits, "train")
        make_forgeries(regions, folder, count, rule_set, oddness, seed, progress)
    _tell(f"Read {regions.counts}")
    console.print(plain(f"Wrote {count:,} model-labelled forgeries to {folder}"), soft_wrap=True)


@evaluate.command("densecap")
def eval_model(
    regions: Regions,
    captioner: CaptionerOption = None,
    images: Images = None,
    splits: Splits = None,
    part: Annotated[str, typer.Option(help="The part of --splits to score.")] = "test",
    pictures: Annotated[Path | None, typer.Option(help="Draw the first images' regions into this folder.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a captioner by DenseCap's mAP, beside baselines that always give the most frequent caption."""
    from phototrace_app.checking.captioning import choose_captioner
    from phototrace_app.evaluating.eval_densecap import evaluate_captioner

    data = _open_set(regions, images, splits, part)
    with progress_bars() as progress:
        evaluation = evaluate_captioner(data, choose_captioner(captioner), pictures, progress)
    if as_json:
        print_json(evaluation.model_dump(mode="json"))
    else:
        _print_evaluation(evaluation)


def _print_evaluation(evaluation: DenseEvaluation) -> None:
    from phototrace.evaluation.dense_captions import MIN_METEORS, MIN_OVERLAPS

    console.print(plain(f"{evaluation.counts}. Labels: {evaluation.labels or 'as given'}."), soft_wrap=True)
    systems = {
        evaluation.captioner: evaluation.scores,
        f'"{evaluation.commonest_caption}" on its boxes': evaluation.on_found_boxes,
        f'"{evaluation.commonest_caption}" on the whole image': evaluation.on_whole_image,
    }
    print_table(("", "mAP", "Boxes alone"), [(name, one.mean_ap, one.localisation_ap) for name, one in systems.items()])
    rows = [(f"IoU >= {least}", *row) for least, row in zip(MIN_OVERLAPS, evaluation.scores.ap, strict=True)]
    print_table(("METEOR >", *map(str, MIN_METEORS)), rows)
    console.print(f"Different captions written: {evaluation.different_captions:,}")
    console.print("METEOR is NLTK's, by exact words and stems. Published figures use the Java one.", soft_wrap=True)


def _open_set(path: Path, images: list[Path] | None, splits: Path | None, part: str) -> RegionSet:
    from phototrace.captioning.genome.reading import RegionSet
    from phototrace.captioning.genome.records import read_split

    return RegionSet(path, images or (), read_split(splits, part) if splits else None)


def _model_folder(name: str) -> Path:
    from phototrace.captioning.densecap.captioner import SHIPPED
    from phototrace_app.checking.captioning import captioner_name

    return Path(captioner_name(name) or SHIPPED)


def _label(photos: Path, folder: Path, captioner: str | None, limit: int | None, progress: Progress) -> tuple[int, int]:
    """The teacher is the captioner that ships, even where the user has another default."""
    from phototrace.images import find_images
    from phototrace_app.checking.captioning import choose_captioner
    from phototrace_training.densecap.regions import label_photos

    files = find_images(photos)[:limit]
    return label_photos(files, folder, choose_captioner(captioner or "shipped"), progress, warn_skipped)


def _tell(message: str) -> None:
    errors.print(plain(message))
