"""Controls that several pages use."""

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from phototrace.images import ImageFile
from phototrace.images.files import is_system_file
from phototrace.tables import spreadsheet_file
from phototrace_dashboards.text import show

Row = Mapping[str, Any]
Sections = Mapping[str, Callable[[], object]]
ROW_HEIGHT, ROWS_SHOWN, ROWS_SENT = 35, 12, 2000


def table(name: str, rows: Sequence[Row], choose_as: str | None = None, digits: int = 3) -> list[int]:
    """With a button that saves it as `name`.csv. Returns the ticked rows, which last as long as `choose_as` does."""
    frame = _readable(rows[:ROWS_SENT])
    numbers = {
        column: st.column_config.NumberColumn(format=form, alignment="left")
        for kind, form in (("floating", f"%.{digits}f"), ("integer", "localized"))
        for column in frame.select_dtypes(kind)
    }
    shown: Any = st.dataframe(
        frame,
        height=ROW_HEIGHT * (min(len(rows), ROWS_SHOWN) + 1) + 2,
        hide_index=True,
        column_config=numbers,
        placeholder="",
        row_height=ROW_HEIGHT,
        key=choose_as,
        on_select="rerun" if choose_as else "ignore",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        csv_button(name, rows)
        if len(rows) > ROWS_SENT:
            show("soft", f"The first {ROWS_SENT:,} of {len(rows):,} rows. The CSV has them all.")
        elif len(rows) > ROWS_SHOWN:
            show("soft", f"{len(rows):,} rows: scroll the table for the rest.")
    return list(shown.selection.rows) if choose_as else []


def _readable(rows: Sequence[Row]) -> pd.DataFrame:
    """Without the columns that are blank throughout, and with words in place of tick boxes that cannot be ticked."""
    frame = pd.DataFrame(rows).convert_dtypes(convert_integer=False)
    for column in frame.select_dtypes("boolean"):
        frame[column] = frame[column].map({True: "yes", False: "no"})
    return frame.loc[:, (frame.notna() & frame.ne("")).any()]


def csv_button(name: str, rows: Sequence[Row]) -> None:
    def content() -> bytes:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        return spreadsheet_file(columns, ([row.get(column) for column in columns] for row in rows))

    download("Download CSV", f"{name}.csv", content, "tertiary")


def download(label: str, file_name: str, content: Callable[[], str | bytes], look: Any = "secondary") -> None:
    """The content is made only if the button is pressed."""
    key = f"download {label} {file_name}"
    st.download_button(label, content, file_name, key=key, on_click="ignore", type=look, icon=":material/download:")


def deletion(what: str, question: str) -> bool:
    """A button that asks first. `what` is a kind and a number, and like the question must be the page's own words."""
    with st.popover("Delete", icon=":material/delete:", key=f"deleting {what}"):
        st.write(question)
        return st.button(f"Delete the {what.split()[0]}", type="primary", key=f"delete {what}")


def choose[T](label: str, items: Mapping[Any, T], describe: Callable[[T], str], key: str, index: int = 0) -> T:
    """One of the items, remembered by its key in `items`. The descriptions must differ."""
    return items[
        st.selectbox(label, list(items), index, lambda name: describe(items[name]), key=key, persist_state="page")
    ]


def choose_stored(label: str, items: Mapping[int, str], name: str, first: int) -> int:
    """An id that the page's address holds as `name`, so that a reload or a bookmark opens the same thing."""
    asked = st.query_params.get(name, "")
    current = int(asked) if asked.isdecimal() and len(asked) < 10 else first
    items = {**items, current: items.get(current, f"#{current}")}
    st.query_params[name] = str(current)
    st.session_state[name] = current
    st.selectbox(label, list(items), format_func=items.__getitem__, key=name, on_change=_to_address, args=(name,))
    return current


def _to_address(name: str) -> None:
    st.query_params[name] = str(st.session_state[name])


def switch[T](label: str, options: Mapping[T, str], key: str, **look: Any) -> T:
    """The first option is the default. The words are Markdown, so they must be the page's own."""
    first = next(iter(options))
    names = {words: option for option, words in options.items()}
    return names[
        st.segmented_control(
            label, list(names), default=options[first], required=True, key=key, persist_state="page", **look
        )
    ]


def tabs(key: str, sections: Sections) -> None:
    """Only the open tab is drawn."""
    for tab, draw in zip(st.tabs(list(sections), key=key, on_change="rerun"), sections.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def in_pages[T](items: Sequence[T], size: int, key: str) -> Iterator[T]:
    pages = -(-len(items) // size)
    page = st.pagination(pages, key=f"{key} {pages}") if pages > 1 else 1
    return iter(items[(page - 1) * size : page * size])


def uploads(label: str) -> list[ImageFile]:
    """Files of any suffix, since images are told by their content."""
    key, place = upload_key(label), st.container()
    folder = st.toggle("A whole folder", help="Keeps the names of its subfolders.")
    files = place.file_uploader(label, accept_multiple_files="directory" if folder else True, key=f"{key} {folder}")
    return _as_on_disk([ImageFile(file.name, file.getvalue()) for file in files])


def _as_on_disk(files: Sequence[ImageFile]) -> list[ImageFile]:
    """As the commands would find them: relative to their one folder, and without what systems leave in it."""
    kept = [file for file in files if not any(map(is_system_file, file.name.split("/")))]
    folder = posixpath.commonpath([posixpath.dirname(file.name) for file in kept] or [""]).partition("/")[0]
    return [ImageFile(file.name.removeprefix(f"{folder}/"), file.content) for file in kept]


def upload_key(name: str) -> str:
    """It changes with `clear_uploads`, which empties the widget."""
    return f"uploads {name} {st.session_state.get('batch', 0)}"


def clear_uploads() -> None:
    st.session_state["batch"] = st.session_state.get("batch", 0) + 1
