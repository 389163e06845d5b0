"""A rectangle or a polygon in an image."""

from pydantic import BaseModel

Outline = tuple[tuple[int, int], ...]
"""A polygon's corners as x and y, in pixels of the upright, full-size image."""


class Box(BaseModel, frozen=True):
    """In pixels of the upright, full-size image."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def from_corners(cls, left: float, top: float, right: float, bottom: float) -> Box:
        x, y = round(left), round(top)
        return cls(x=x, y=y, width=max(1, round(right) - x), height=max(1, round(bottom) - y))

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.x + self.width, self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    def shared_area(self, other: Box) -> int:
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(0, width) * max(0, height)
