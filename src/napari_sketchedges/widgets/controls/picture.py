"""A small picture inside a dock."""

from magicgui.widgets import Label
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QSizePolicy

from ...core.arrays import ByteImage

WIDTH = 330


class Picture(Label):
    """Hidden until it has something to show."""

    def __init__(self) -> None:
        super().__init__(visible=False)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.native.setAlignment(Qt.AlignmentFlag.AlignCenter)

    def show_pixels(self, pixels: ByteImage) -> None:
        """Show grey or RGBA pixels at the dock's width."""
        layout = QImage.Format.Format_Grayscale8 if pixels.ndim == 2 else QImage.Format.Format_RGBA8888
        data = pixels.tobytes()  # Qt does not copy it.
        image = QImage(data, pixels.shape[1], pixels.shape[0], pixels[0].size, layout)
        ratio = self.native.devicePixelRatioF()
        pixmap = QPixmap.fromImage(image).scaledToWidth(
            round(WIDTH * ratio), Qt.TransformationMode.SmoothTransformation
        )
        pixmap.setDevicePixelRatio(ratio)
        self.native.setPixmap(pixmap)
        self.native.show()
