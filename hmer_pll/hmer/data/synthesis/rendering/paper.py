"""What else is on the paper: ruling, grids, frames, the neighbouring lines, ticks and dirt."""

import math
from random import Random

import numpy as np

from hmer_pll.hmer.data.synthesis.rendering.pen import Canvas, Strokes, joined, polyline
from hmer_pll.hmer.data.synthesis.shapes.glyphs import POINTS
from hmer_pll.hmer.preprocessing.geometry import Box


class Paper:
    """Draws around the formula that fills `box`, whose digits are `unit` pixels high."""

    def __init__(self, canvas: Canvas, box: Box, unit: float, tilt: float, random: Random) -> None:
        self.canvas, self.box, self.unit, self.random = canvas, box, unit, random
        self.slope = math.tan(tilt + random.gauss(0, 0.012))
        self.between = random.uniform

    def across(self, y: float) -> Strokes:
        """A line from side to side, at the height `y` in the middle."""
        width, rise = self.canvas.width, self.slope * self.canvas.width / 2
        return polyline([(0, y - rise), (width, y + rise)])

    def down(self, x: float) -> Strokes:
        height, lean = self.canvas.height, self.slope * self.canvas.height / 2
        return polyline([(x + lean, 0), (x - lean, height)])

    def rule(self, lines: list[Strokes], darkest: float = 0.9) -> None:
        self.canvas.draw(joined(lines), self.between(0.6, 1.7), self.between(0.15, darkest))

    def underline(self) -> None:
        y = self.box[3] - abs(self.slope) * self.canvas.width / 2
        self.rule([self.across(y + self.unit * self.random.triangular(-0.6, 0.4, 0))], 1.0)

    def ruling(self) -> None:
        spacing = self.unit * self.between(1.3, 3.6)
        start = self.between(-1, 0) * spacing
        lines = [self.across(y) for y in np.arange(start, self.canvas.height + spacing, spacing)]
        if self.random.random() < 0.1:  # the margin
            lines.append(self.down(self.between(0, self.canvas.width)))
        self.rule(lines)

    def grid(self) -> None:
        spacing = self.unit * self.between(0.6, 2.6)
        ys, xs = (
            np.arange(self.between(-1, 0) * spacing, side + spacing, spacing)
            for side in (self.canvas.height, self.canvas.width)
        )
        if self.random.random() < 0.15:
            dots = [polyline([(x, y), (x, y)]) for x in xs[::2] for y in ys]
            self.canvas.draw(joined(dots), self.between(1, 2), self.between(0.2, 0.6))
        else:
            self.rule([*map(self.across, ys), *map(self.down, xs)], 0.7)

    def frame(self) -> None:
        """Draw a frame, in print or by hand. The picture's edges may cut any side off."""
        edges = 0, 0, self.canvas.width, self.canvas.height
        left, top, right, bottom = (
            own + side * max(0.22 * self.unit, abs(edge - own) * self.between(0.3, 1.1))
            for own, edge, side in zip(self.box, edges, (-1, -1, 1, 1), strict=True)
        )
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        shake = self.random.choice([0.0, 0.0, 0.1]) * self.unit
        moves = [[self.random.gauss(0, shake) for _ in "xy"] for _ in range(5)]
        outline = polyline(corners[[0, 1, 2, 3, 0]] + moves)
        self.canvas.draw(outline, self.between(0.7, 3), self.between(0.5, 1))

    def tick(self) -> None:
        """Draw a teacher's tick, or the edge of a figure."""
        x, y = self.between(0, self.canvas.width), self.canvas.height * self.between(0.6, 1.4)
        reach = self.unit * self.between(3, 7)
        rising = (x + reach * self.between(0.3, 1), y - reach * self.between(0.5, 1))
        path = polyline([(x - 0.25 * reach, y - 0.25 * reach), (x, y), rising])
        self.canvas.draw(path, self.between(1, 3), self.between(0.3, 0.9))

    def dirt(self) -> None:
        spots = [
            (self.between(0, self.canvas.width), self.between(0, self.canvas.height))
            for _ in range(self.random.randint(1, 6))
        ]
        specks = [polyline([(x, y), (x + self.between(-1, 1), y)]) for x, y in spots]
        self.canvas.draw(joined(specks), self.between(0.7, 1.8), self.between(0.2, 0.7))

    def hole(self) -> None:
        """Draw a punch hole, which is a disc, or a ring once the paper is divided out."""
        middle = self.between(0, self.canvas.width), self.between(0.2, 0.8) * self.canvas.height
        radius, turn = self.unit * self.between(0.2, 0.7), np.linspace(0, 2 * np.pi, 24)
        ring = middle + radius * np.stack([np.cos(turn), np.sin(turn)], axis=1).astype(np.float32)
        self.canvas.draw(polyline(ring), radius * self.between(0.5, 2), self.between(0.5, 1))

    def blank(self) -> None:
        """Draw a sheet that nobody has written on: its holes, or a box for an answer."""
        for draw in self.random.choice([[self.frame], [self.hole], [self.hole] * 3]):
            draw()

    def neighbours(self, writing: Strokes, pen: float) -> None:
        """Other writing, of which the picture holds only the tips."""
        glyphs = writing.points.reshape(-1, POINTS, 2)
        width, height = self.canvas.width, self.canvas.height
        side = self.random.choices("tblr", [4, 3, 1.3, 1.3])[0]
        x, parts = self.between(0, 0.8 * width), []
        for _ in range(self.random.randint(1, 7) if side in "tb" else 1):
            n = self.random.randrange(len(glyphs))
            pressure = writing.pressure[n * POINTS : (n + 1) * POINTS].copy()
            pressure[0] = 0
            (low_x, low_y), (high_x, high_y) = glyphs[n].min(axis=0), glyphs[n].max(axis=0)
            left, top, right, bottom = self.box
            level = (top + bottom - low_y - high_y) / 2 + self.between(-0.5, 0.5) * self.unit
            shown = self.between(0.08, 0.5) * self.unit
            part = min(shown, self.between(0.1, 0.4) * (high_x - low_x))
            shift = {
                "t": (x - low_x, min(shown, top + 0.2 * self.unit) - high_y),
                "b": (x - low_x, max(height - shown, bottom - 0.2 * self.unit) - low_y),
                "l": (min(part, left) - high_x, level),
                "r": (max(width - part, right) - low_x, level),
            }[side]
            parts.append(Strokes(glyphs[n], pressure).moved(shift))
            x += high_x - low_x + self.between(0.05, 0.6) * self.unit
        self.canvas.draw(joined(parts), pen, self.between(0.6, 1))

    def other_side(self, writing: Strokes, pen: float) -> None:
        """Writing on the back of the sheet, or what an eraser left."""
        shift = self.canvas.width * self.between(0.7, 1.3), self.unit * self.between(-1.2, 1.2)
        self.canvas.draw(writing.moved(shift, mirror=True), 1.4 * pen, self.between(0.06, 0.24))

    def clutter(self, writing: Strokes | None, pen: float, roomy: bool) -> None:
        """Draw what else a photo may show. A picture that is `roomy` has wide margins."""
        for draw, chance in (
            (self.underline, 0.2),
            (self.ruling, 0.26 if roomy else 0.1),
            (self.grid, 0.3 if roomy else 0.04),
            (self.frame, 0.18 if roomy else 0.0),
            (self.tick, 0.04),
            (self.dirt, 0.2),
        ):
            if self.random.random() < chance:
                draw()
        if writing is not None:
            for _ in range(self.random.choices([0, 1, 2], [70, 24, 6])[0]):
                self.neighbours(writing, pen)
            if self.random.random() < 0.08:
                self.other_side(writing, pen)


def scribble(canvas: Canvas, unit: float, pen: float, rng: np.random.Generator) -> None:
    """Lines that are no writing: a doodle, or the outlines of things."""
    for _ in range(rng.integers(1, 3 + canvas.height * canvas.width // 1500)):
        steps = int(rng.integers(10, 120))
        turns = rng.normal(0, rng.uniform(0.05, 0.9), steps) + rng.normal(0, 0.15)
        heading = turns.cumsum() + rng.uniform(0, 6.3)
        path = unit * rng.uniform(0.1, 0.4) * np.stack([np.cos(heading), np.sin(heading)], 1)
        start = rng.random(2) * (canvas.width, canvas.height)
        canvas.draw(
            polyline(start + path.cumsum(axis=0)), pen * rng.uniform(0.6, 2), rng.uniform(0.4, 1)
        )
