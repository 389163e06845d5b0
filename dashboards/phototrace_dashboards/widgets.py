"""Controls that several pages use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from phototrace.images import ImageFile
from phototrace.tables import to_csv

T = TypeVar("T")
Row = Mapping[str, Any]
ROW_HEIGHT, ROWS_SHOWN = 35, 12


def table(name: str, rows: Sequence[Row], choose_as: str | None = None, digits: int = 3) -> list[int]:
    """With a button that saves it as `name`.csv. Returns the ticked rows, which last as long as `choose_as` does."""
    frame = pd.DataFrame(rows).convert_dtypes(convert_integer=False)
    formats = {
        column: st.column_config.NumberColumn(format=f"%.{digits}f") for column in frame.select_dtypes("floating")
    }
    shown = st.dataframe(
        frame,
        height=ROW_HEIGHT * (min(len(rows), ROWS_SHOWN) + 1) + 2,
        hide_index=True,
        column_config=formats,
        placeholder="",
        row_height=ROW_HEIGHT,
        key=choose_as,
        on_select="rerun" if choose_as else "ignore",
    )
    csv_button(name, rows)
    return list(shown.selection.rows) if choose_as else []


def csv_button(name: str, rows: Sequence[Row]) -> None:
    def content() -> bytes:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        text = to_csv(columns, ([row.get(column) for column in columns] for row in rows))
        return text.encode("utf-8-sig")  # Without the byte-order mark, Excel misreads accents.

    download("Download CSV", f"{name}.csv", content, "tertiary")


def download(label: str, file_name: str, content: Callable[[], str | bytes], look: Any = "secondary") -> None:
    """The content is made only if the button is pressed."""
    key = f"download {label} {file_name}"
    st.download_button(label, content, file_name, key=key, on_click="ignore", type=look, icon=":material/download:")


def choose(label: str, items: Mapping[Any, T], describe: Callable[[T], str], key: str, index: int = 0) -> T:
    """One of the items, remembered by its key in `items`. The descriptions must differ."""
    return items[st.selectbox(label, list(items), index, lambda name: describe(items[name]), key=key)]


def choose_stored(label: str, items: Mapping[int, str], name: str) -> int:
    """An id that the page's address holds as `name`, so that a reload or a bookmark opens the same thing."""
    asked = st.query_params.get(name, "")
    current = int(asked) if asked.isdecimal() and len(asked) < 10 else next(iter(items))
    items = {**items, current: items.get(current, f"#{current}")}
    st.query_params[name] = str(current)
    st.session_state[name] = current
    st.selectbox(label, list(items), format_func=items.__getitem__, key=name, on_change=_to_address, args=(name,))
    return current


def _to_address(name: str) -> None:
    st.query_params[name] = str(st.session_state[name])


def switch(label: str, options: Mapping[T, str], key: str, **look: Any) -> T:
    """The first option is the default. The words are Markdown, so they must be the page's own."""
    first = next(iter(options))
    names = {words: option for option, words in options.items()}
    return names[st.segmented_control(label, list(names), default=options[first], required=True, key=key, **look)]


def tabs(key: str, sections: Mapping[str, Callable[[], None]]) -> None:
    """Only the open tab is drawn."""
    for tab, draw in zip(st.tabs(list(sections), key=key, on_change="rerun"), sections.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def in_pages(items: Sequence[T], size: int, key: str) -> Iterator[T]:
    pages = -(-len(items) // size)
    page = st.pagination(pages, key=f"{key} {pages}") if pages > 1 else 1
    return iter(items[(page - 1) * size : page * size])


def uploads(label: str) -> list[ImageFile]:
    """Files of any suffix, since images are told by their content."""
    key, place = f"uploads {label} {st.session_state.get('batch', 0)}", st.container()
    folder = st.toggle("A whole folder", help="Keeps the names of its subfolders.")
    files = place.file_uploader(label, accept_multiple_files="directory" if folder else True, key=f"{key} {folder}")
    return [ImageFile(file.name, file.getvalue()) for file in files]


def clear_uploads() -> None:
    st.session_state["batch"] = st.session_state.get("batch", 0) + 1
