"""Opening a rule set for reading or for change. The default set gets the starter rules on first use."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from phototrace.commonsense.rules import DEFAULT_SET
from phototrace.commonsense.starter import FILES
from phototrace.errors import InputError, NotFoundError
from phototrace_app.database import transaction
from phototrace_db import rule_changes
from phototrace_db.rule_queries import StoredRules
from phototrace_db.rule_sets import SetRow, SourceRow, find_set, lock_set


@contextmanager
def reading(name: str) -> Iterator[tuple[SetRow, StoredRules]]:
    """Sees one version throughout, whatever is changed meanwhile."""
    check_name(name)
    while True:
        with transaction() as session:
            session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            if row := find_set(session, name):
                yield row, StoredRules(session, row.id)
                return
        with transaction() as session:
            open_for_change(session, name)


def open_for_change(session: Session, name: str, create: bool = False) -> SetRow:
    check_name(name)
    row = lock_set(session, name)
    if row.version == 0 and name == DEFAULT_SET:
        add_starter(session, row)
    elif row.version == 0 and not create:
        raise NotFoundError(f"there is no rule set named {name}; `phototrace rules sets` lists them")
    return row


def add_starter(session: Session, row: SetRow) -> None:
    for file in FILES.values():
        rules, digest = rule_changes.stage(session, file.entries())
        source = SourceRow(name=file.name, origin="starter", credit=file.credit, digest=digest, rules=rules, photos=[])
        rule_changes.adopt_staged(session, row, source)


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,62}", name):
        raise InputError("a rule set's name has 1 to 63 letters, digits, spaces, dots and dashes")
