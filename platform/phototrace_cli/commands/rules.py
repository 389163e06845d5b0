"""`phototrace rules`: the Normal and Abnormal Rules that the check judges by."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace.errors import InputError
from phototrace_cli.commands.check import CaptionerOption, SetOption
from phototrace_cli.groups import RUN, group
from phototrace_cli.output import JsonOption, console, plain, print_json, print_table, progress_bars, warn_skipped

if TYPE_CHECKING:
    from pydantic import BaseModel

    from phototrace.commonsense.rules import Built, Kind

commands = group("rules", "Build, search and edit the rules of the common-sense check.", RUN)

Abnormal = Annotated[bool, typer.Option("--abnormal", help="Abnormal Rules, in place of Normal ones.")]
Only = Annotated[bool | None, typer.Option("--abnormal/--normal", help="Only one kind of rule.", show_default=False)]
Limit = Annotated[int, typer.Option(min=1, max=100_000)]


def _kind(abnormal: bool) -> Kind:
    return "abnormal" if abnormal else "normal"


@commands.command()
def build(
    paths: Annotated[list[Path], typer.Argument(help="Files of captions or rules, or folders of genuine photos.")],
    abnormal: Annotated[bool, typer.Option("--abnormal", help="The captions say what is wrong in forgeries.")] = False,
    rule_set: SetOption = "default",
    captioner: CaptionerOption = None,
    credit: Annotated[str, typer.Option(help="Who made the captions, and their licence.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Build rules from Visual Genome or COCO JSON, JSON lines, CSV, plain text or photos. Each is all or nothing."""
    from phototrace_app.checking.captioning import choose_captioner
    from phototrace_app.checking.rule_building import build_rules

    for path in paths:
        with progress_bars() as progress:
            built = build_rules(path, _kind(abnormal), rule_set, choose_captioner(captioner), progress, credit)
        _print_built(built, rule_set, as_json)


@commands.command("import")
def import_(
    file: Path, abnormal: Abnormal = False, rule_set: SetOption = "default", as_json: JsonOption = False
) -> None:
    """Read a file of rules, such as one that `export` wrote. A `kind` column overrides --abnormal."""
    build([file], abnormal, rule_set, as_json=as_json)


@commands.command()
def download(
    url: Annotated[str | None, typer.Option(help="A mirror of region_descriptions.json.zip.")] = None,
    rule_set: SetOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Download all of Visual Genome's region captions and build Normal Rules from them."""
    from phototrace_app.checking.rule_building import VISUAL_GENOME, build_from_visual_genome

    with progress_bars() as progress:
        built = build_from_visual_genome(rule_set, url or VISUAL_GENOME, progress)
    _print_built(built, rule_set, as_json)


def _print_built(built: Built, rule_set: str, as_json: bool) -> None:
    for one in built.skipped:
        warn_skipped(one)
    if as_json:
        print_json(built.model_dump())
        return
    outcome = f"{rule_set} is now at version {built.version}" if built.changed else f"{rule_set} already had them"
    console.print(plain(f"{built.source}: {built.rules:,} rules from {built.read:,} captions; {outcome}."))


@commands.command()
def export(file: Path, abnormal: Only = None, rule_set: SetOption = "default") -> None:
    """Write the rules, with their counts and sources, to a CSV file."""
    from phototrace_app.checking.rule_building import export_rules

    if file.suffix.lower() != ".csv":
        raise InputError("rules are exported as CSV, so the file's name must end in .csv")
    written = export_rules(file, rule_set, None if abnormal is None else _kind(abnormal))
    console.print(plain(f"Wrote {written:,} rules to {file}."))


@commands.command()
def add(statement: str, abnormal: Abnormal = False, rule_set: SetOption = "default") -> None:
    """Add a rule, such as "a goat in a tree" or, with --abnormal, "<fish> <in> <desert>"."""
    from phototrace_app.checking.rules import add_rule

    rule = add_rule(statement, _kind(abnormal), rule_set)
    console.print(plain(f'{rule_set} has the {rule.kind} rule "{rule.text}". {rule.note}'.strip()))


@commands.command()
def remove(statement: str, abnormal: Abnormal = False, rule_set: SetOption = "default") -> None:
    """Remove a rule, whichever sources it came from."""
    from phototrace_app.checking.rules import remove_rule

    remove_rule(statement, _kind(abnormal), rule_set)
    console.print("Removed.")


@commands.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(show_default=False)] = None,
    abnormal: Only = None,
    rule_set: SetOption = "default",
    limit: Limit = 30,
    as_json: JsonOption = False,
) -> None:
    """List the rules that have all these words, the most frequent first."""
    from phototrace_app.checking.rules import search_rules

    found = search_rules(" ".join(words or []), None if abnormal is None else _kind(abnormal), rule_set, limit)
    rows = [(rule.text, rule.kind, rule.count, "\n".join(rule.sources)) for rule in found]
    _show(found, ("Rule", "Kind", "Count", "Sources"), rows, as_json)


@commands.command()
def conflicts(rule_set: SetOption = "default", limit: Limit = 100, as_json: JsonOption = False) -> None:
    """List the Normal Rules that say what an Abnormal Rule forbids."""
    from phototrace_app.checking import rules

    found = rules.conflicts(rule_set, limit)
    rows = [(one.abnormal.text, one.normal.text, one.normal.count, "\n".join(one.normal.sources)) for one in found]
    _show(found, ("Abnormal rule", "Normal rule", "Count", "Sources"), rows, as_json)


@commands.command()
def sets(as_json: JsonOption = False) -> None:
    """List the rule sets."""
    from phototrace_app.checking.rules import list_sets

    found = list_sets()
    rows = [(one.name, one.version, one.normal, one.abnormal, f"{one.updated_at:%Y-%m-%d %H:%M}") for one in found]
    _show(found, ("Name", "Version", "Normal", "Abnormal", "Changed"), rows, as_json)


@commands.command()
def sources(
    rule_set: SetOption = "default",
    remove: Annotated[str | None, typer.Option(metavar="NAME", help="Take out all that this source gave.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List where a set's rules came from."""
    from phototrace_app.checking.rules import list_sources, remove_source

    if remove:
        remove_source(remove, rule_set)
    found = list_sources(rule_set)
    _show(found, ("Source", "Rules", "Credit"), [(one.name, one.rules, one.credit) for one in found], as_json)


@commands.command()
def new(name: str, empty: Annotated[bool, typer.Option("--empty", help="Without the starter rules.")] = False) -> None:
    """Make a rule set."""
    from phototrace_app.checking.rules import create_set

    create_set(name, starter=not empty)
    console.print(f"Made {name}.")


@commands.command()
def drop(name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Delete a rule set. The default one comes back with the starter rules."""
    from phototrace_app.checking.rules import delete_set

    if yes or typer.confirm(f"Delete {plain(name)} with all its rules?", abort=True):
        delete_set(name)
        console.print(f"Deleted {name}.")


@commands.command()
def kinds() -> None:
    """List the kinds that a general Abnormal Rule can speak of."""
    from phototrace.commonsense.kinds import members

    print_table(("Kind", "Members"), [(kind, ", ".join(sorted(names))) for kind, names in members().items()])


def _show(found: Sequence[BaseModel], columns: Sequence[str], rows: Sequence[Sequence[object]], as_json: bool) -> None:
    if as_json:
        for one in found:
            print_json(one.model_dump(mode="json"))
    elif found:
        print_table(columns, rows)
    else:
        console.print("None.")
