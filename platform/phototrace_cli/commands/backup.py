"""`phototrace backup` and `phototrace restore`."""

from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.groups import RUN, app
from phototrace_cli.output import console, plain


@app.command(rich_help_panel=RUN)
def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy the database to a file: cases, rules, collections, models and results."""
    from phototrace_app.archive.search_model import adopt_loose_model
    from phototrace_app.database import location
    from phototrace_db.backup import back_up
    from phototrace_db.connect import Database

    adopt_loose_model()
    back_up(Database(*location()), file)
    console.print(f"Wrote {plain(file)}")


@app.command(rich_help_panel=RUN)
def restore(file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")]) -> None:
    """Fill a new, unused database from a backup."""
    from phototrace_app.database import location
    from phototrace_db import backup
    from phototrace_db.connect import Database

    backup.restore(Database(*location()), file)
    console.print(f"Restored {plain(file)}")
