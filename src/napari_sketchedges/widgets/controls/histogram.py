"""The histogram of a column, whose bars are also the key to the colours in the image."""

from typing import Any

import numpy as np
from psygnal import Signal
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QWidget

from ...core.arrays import Array
from ..workspace.column_layers import colours_of, limits_of
from .table import text_of

HEIGHT = 104
FEWEST_BARS, MOST_BARS = 8, 40


class Histogram(QWidget):
    """The outer bars also hold the few extremes that lie beyond the limits."""

    picked = Signal(object)
    """A bar was clicked, which holds these rows."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(HEIGHT)
        self.setMouseTracking(True)
        self.setToolTip("Click a bar to select its rows.")
        self._values: Array | None = None
        self._pointed: int | None = None
        self.show_column(np.empty(0))

    def show_column(self, column: Array) -> None:
        if column is self._values:
            return
        self._values, self._pointed, is_known = column, None, np.isfinite(column)
        values, (low, high) = column[is_known].astype(float), limits_of(column)
        count = int(np.clip(np.sqrt(len(values)) * 1.5, FEWEST_BARS, MOST_BARS))
        self.edges = np.linspace(low, high, count + 1)
        if column.dtype.kind != "f" and len(values):
            # Bars of unequally many whole numbers would make a comb.
            first, last = max(low, values.min()), min(high, values.max())
            width = np.ceil((last - first + 1) / MOST_BARS)
            self.edges = np.arange(first - 0.5, last + width, width)
        self._bars = np.where(is_known, np.searchsorted(self.edges[1:-1], column, side="right"), -1)
        self.counts = np.bincount(self._bars[is_known], minlength=len(self.edges) - 1)
        self._colours = colours_of((self.edges[:-1] + self.edges[1:]) / 2, (low, high))
        self._ends, self.caption = ("", ""), "No values."
        if len(values):
            ends = (low, high) if column.dtype.kind == "f" else (int(first), int(last))
            signs = "≤ " * bool(values.min() < low), "≥ " * bool(values.max() > high)
            self._ends = signs[0] + text_of(ends[0]), signs[1] + text_of(ends[1])
            spread = f", SD {text_of(values.std(ddof=1))}" if len(values) > 1 else ""
            self.caption = f"Median {text_of(np.median(values))}, mean {text_of(values.mean())}{spread}"
        self.update()

    def paintEvent(self, event: Any) -> None:
        painter, line, align = QPainter(self), self.fontMetrics().height(), Qt.AlignmentFlag
        width, floor = self.width() / len(self.counts), self.height() - line - 1
        for bar in np.flatnonzero(self.counts).tolist():
            height = max(2.0, (floor - line - 2) * self.counts[bar] / self.counts.max())
            colour = QColor.fromRgbF(*self._colours[bar].tolist()).lighter(130 if bar == self._pointed else 100)
            painter.fillRect(QRectF(bar * width, floor - height, width - 1, height), colour)
        painter.drawLine(0, floor, self.width(), floor)
        for text, side in zip(self._ends, (align.AlignLeft, align.AlignRight), strict=True):
            painter.drawText(self.rect(), side | align.AlignBottom, text)
        caption = self.caption
        if (at := self._pointed) is not None:
            caption = f"{self.counts[at]:,} from {text_of(self.edges[at])} to {text_of(self.edges[at + 1])}"
        painter.drawText(self.rect(), align.AlignLeft | align.AlignTop, caption)
        painter.drawText(self.rect(), align.AlignRight | align.AlignTop, f"n = {self.counts.sum():,}")
        painter.end()

    def mouseMoveEvent(self, event: Any) -> None:
        self._pointed = self._bar_at(event)
        self.update()

    def leaveEvent(self, event: Any) -> None:
        self._pointed = None
        self.update()

    def mousePressEvent(self, event: Any) -> None:
        self.picked.emit(np.flatnonzero(self._bars == self._bar_at(event)))

    def _bar_at(self, event: Any) -> int:
        return int(np.clip(event.position().x() / self.width() * len(self.counts), 0, len(self.counts) - 1))
