"""A chessboard to print."""

import io
from pathlib import Path

from PIL import Image, ImageDraw

from postprocess.calibration.board import Board
from realblur.calibration.folder import CalibrationError
from rig.files import write_atomically

_PAPERS_MM = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
_MARGIN_MM = 15
_PIXELS_PER_MM = 10


def write_board(out: Path, board: Board) -> str:
    """A PDF of the smallest paper that holds the board, whose name is returned."""
    across, down = sorted((board.columns + 1, board.rows + 1), reverse=True)
    needed = [count * board.square_mm + 2 * _MARGIN_MM for count in (across, down)]
    paper = next((name for name, size in _PAPERS_MM.items() if size[0] >= needed[0] and size[1] >= needed[1]), None)
    if paper is None:
        raise CalibrationError(f"the board needs {needed[0]:.0f} x {needed[1]:.0f} mm of paper, which is more than A0")
    # A square is a whole number of pixels, and the resolution follows from that.
    square = round(board.square_mm * _PIXELS_PER_MM)
    per_mm = square / board.square_mm
    width, height = (round(length * per_mm) for length in _PAPERS_MM[paper])
    page = Image.new("1", (width, height), 1)
    pen = ImageDraw.Draw(page)
    for row in range(down):
        for column in range(row % 2, across, 2):
            x, y = (width - across * square) // 2 + column * square, (height - down * square) // 2 + row * square
            pen.rectangle((x, y, x + square - 1, y + square - 1), 0)
    label = f"--board {board.columns}x{board.rows} --square-mm {board.square_mm:g}    Print on {paper} at 100 %."
    pen.text((width / 2, height - 6 * per_mm), label, 0, anchor="ms", font_size=3 * per_mm)
    file = io.BytesIO()
    page.save(file, "PDF", resolution=per_mm * 25.4, title="Calibration board")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, file.getvalue())
    return paper
