from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from driftkeep.report.style import COLOURS, line_style, share_colours

# Full dichromacy on linear RGB, from Machado, Oliveira and Fernandes (2009).
VISION = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def linear(colour):
    rgb = np.array(to_rgb(colour))
    return np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)


def lab(colour, vision):
    x, y, z = np.cbrt(TO_XYZ @ np.clip(VISION[vision] @ linear(colour), 0, 1) / TO_XYZ.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_series_differ_with_any_colour_vision(vision):
    distances = [
        np.linalg.norm(lab(a, vision) - lab(b, vision)) for a, b in combinations(COLOURS, 2)
    ]
    assert min(distances) > 12
    assert len({tuple(line_style(index).values()) for index in range(30)}) == 30


@pytest.mark.parametrize("vision", VISION)
def test_shades_darken_with_any_colour_vision(vision):
    lightness = [lab(fill, vision)[0] for fill, _ in share_colours(np.linspace(0, 1, 11))]
    assert np.diff(lightness).max() < -3


def test_figures_can_be_read_on_every_shade():
    for colours in share_colours(np.linspace(0, 1, 101)):
        darker, lighter = sorted(TO_XYZ[1] @ linear(colour) + 0.05 for colour in colours)
        assert lighter / darker >= 4.4
