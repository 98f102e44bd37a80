"""A table that sorts by any column, and stays quick however many rows it has."""

from typing import Any

import numpy as np
from psygnal import Signal
from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from ...core.arrays import Array, Table

LEAST_HEIGHT, ROW_PADDING, COLUMN_PADDING = 90, 4, 24
ROWS_SIZED = 20
"""A column is made wide enough for this many of its values."""
MOST_KEPT = 1000
"""A larger selection is dropped by sorting: scattered over the table, it would make every redraw slow."""
_TOP = QModelIndex()


def text_of(value: Any) -> str:
    """Four significant digits, but all those of a whole part."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    return str(value)


class _Columns(QAbstractTableModel):
    """Qt asks only for the cells on screen, and sorting only changes `order`."""

    def __init__(self) -> None:
        super().__init__()
        self.table: Table = {}
        self.names: list[str] = []
        self.order = np.arange(0)
        """The row of the table that each row on screen shows."""

    def rowCount(self, parent: Any = _TOP) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Any = _TOP) -> int:
        return 0 if parent.isValid() else len(self.names)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return text_of(self.table[self.names[index.column()]][self.order[index.row()]])
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def headerData(self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_name = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self.names[section] if is_name else None

    def show(self, table: Table, sorted_by: str, descending: bool) -> None:
        self.beginResetModel()
        self.table, self.names = table, list(table)
        self.order = np.arange(len(next(iter(table.values()), ())))
        if (column := table.get(sorted_by)) is not None:
            is_number = column.dtype.kind in "biuf"
            ranks = column.astype(float) if is_number else np.unique(column, return_inverse=True)[1]
            # Negating keeps ties in their order, and blanks last.
            self.order = np.argsort(-ranks if descending else ranks, kind="stable")
        self.endResetModel()


class TableView(QTableView):
    """Rows are numbered as in the table, however they are sorted."""

    picked = Signal()
    """The selection has changed."""
    copying = Signal()
    """The keys that copy were pressed."""

    def __init__(self) -> None:
        super().__init__()
        self._columns, self._sorted_by, self._descending = _Columns(), "", False
        self.setModel(self._columns)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setMinimumHeight(LEAST_HEIGHT)
        self.setSizePolicy(self.sizePolicy().horizontalPolicy(), self.sizePolicy().Policy.Ignored)
        self.setToolTip("Click a row to see it in the image, or the image to find its row. A heading sorts.")
        # A selected row must stay plain to see when a click in the image takes the focus.
        self.setStyleSheet("QTableView::item:selected { background: #2f6fd6; color: white; }")
        self._rows, self._header = QHeaderView(Qt.Orientation.Vertical), QHeaderView(Qt.Orientation.Horizontal)
        self.setVerticalHeader(self._rows)
        self.setHorizontalHeader(self._header)
        self._rows.hide()
        self._rows.setMinimumSectionSize(1)
        self._rows.setDefaultSectionSize(self.fontMetrics().height() + ROW_PADDING)
        # With the table's own selection, each heading would ask every selected row whether it is selectable.
        self._header.setSelectionModel(QItemSelectionModel(self._columns, self))
        self._header.setSectionsClickable(True)
        self._header.setSortIndicatorShown(True)
        self._header.sectionPressed.disconnect()
        self._header.sectionClicked.connect(self._on_heading)

    @property
    def order(self) -> Array:
        return self._columns.order

    @property
    def selected(self) -> Array:
        """In the order in which they are shown."""
        is_selected = np.zeros(len(self.order), bool)
        for span in self._selection.selection():
            is_selected[span.top() : span.bottom() + 1] = True
        return self.order[is_selected]

    def select(self, rows: Array) -> None:
        is_selected, selection = np.isin(self.order, rows), QItemSelection()
        runs = np.flatnonzero(np.diff(np.r_[False, is_selected, False])).reshape(-1, 2).tolist()
        for start, stop in runs:
            selection.select(self._columns.index(start, 0), self._columns.index(stop - 1, len(self._columns.names) - 1))
        if runs:
            first = self._columns.index(runs[0][0], max(self.columnAt(0), 0))
            across = self._bar.value()
            self._selection.setCurrentIndex(first, QItemSelectionModel.SelectionFlag.NoUpdate)
            self.scrollTo(first)
            self._bar.setValue(across)
        self._selection.select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def show_table(self, table: Table) -> None:
        """The sorting and the place that was scrolled to are kept."""
        if table is self._columns.table:
            return
        names = self._columns.names
        self._columns.show(table, self._sorted_by, self._descending)
        if names != self._columns.names:
            for section, name in enumerate(table):
                texts = (name, *map(text_of, table[name][:ROWS_SIZED]))
                self.setColumnWidth(section, max(map(self.fontMetrics().horizontalAdvance, texts)) + COLUMN_PADDING)
        self._show_sorting()
        self.picked.emit()

    def sort_by(self, name: str, descending: bool = False) -> None:
        selected, self._sorted_by, self._descending = self.selected, name, descending
        self._columns.show(self._columns.table, name, descending)
        self._show_sorting()
        self.select(selected if len(selected) <= MOST_KEPT or len(selected) == len(self.order) else selected[:0])
        self.picked.emit()

    def reveal_column(self, name: str) -> None:
        if name in self._columns.names:
            self.scrollTo(self._columns.index(max(self.rowAt(0), 0), self._columns.names.index(name)))

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        self.picked.emit()

    def keyPressEvent(self, event: Any) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copying.emit()
        else:
            super().keyPressEvent(event)

    @property
    def _selection(self) -> Any:
        return self.selectionModel()

    @property
    def _bar(self) -> Any:
        return self.horizontalScrollBar()

    def _on_heading(self, section: int) -> None:
        name = self._columns.names[section]
        self.sort_by(name, descending=name == self._sorted_by and not self._descending)

    def _show_sorting(self) -> None:
        names, orders = self._columns.names, Qt.SortOrder
        section = names.index(self._sorted_by) if self._sorted_by in names else -1
        self._header.setSortIndicator(section, orders.DescendingOrder if self._descending else orders.AscendingOrder)
