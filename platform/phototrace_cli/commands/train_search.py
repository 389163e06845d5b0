"""`phototrace train search` and `train graphics`."""

from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.groups import train
from phototrace_cli.output import console, plain, progress_bars


@train.command("graphics")
def train_graphics(
    photos: Annotated[Path, typer.Argument(help="A folder of photos.")],
    out: Annotated[Path, typer.Option(help="Where to write the weights.")],
    pairs: Annotated[int, typer.Option(min=100, help="Pairs to make and learn from.")] = 3000,
    seed: int = 0,
) -> None:
    """Remake the shipped judge that tells a shared piece of a photo from a shared caption or logo."""
    from phototrace.outputs import write_output
    from phototrace_app.models import register_weights
    from phototrace_training.search.graphics import learn_graphics_judge

    with progress_bars() as progress:
        write_output(out, weights := learn_graphics_judge(photos, pairs, seed, progress).to_bytes())
    console.print(plain(f"Wrote {register_weights('graphics', 'judge', weights)} to {out}"), soft_wrap=True)


@train.command("search")
def train_search(
    photos: Annotated[Path, typer.Argument(help="A folder of photos.")],
    out: Annotated[Path | None, typer.Option(help="Write the model here, and do not start to use it.")] = None,
    most: Annotated[int, typer.Option(min=1, help="The most photos to learn from.")] = 200,
    seed: int = 0,
) -> None:
    """Learn a search model from your own photos. Collections must then be rebuilt with `index`."""
    from phototrace.outputs import write_output
    from phototrace_app.archive.search_model import use_search_model
    from phototrace_training.search.projection import learn_search_model

    with progress_bars() as progress:
        model = learn_search_model(photos, most, seed, progress)
    if out:
        write_output(out, model.to_bytes())
        console.print(plain(f"Wrote {model.id} to {out}"), soft_wrap=True)
    else:
        use_search_model(model)
        console.print(f"{model.id} is now the default; `phototrace models back --kind search` goes back")
