"""Drawn radiographs with the true place of each sign, and how well a heat map finds it."""

import numpy as np
import pandas as pd
from PIL import Image

from cxr_nb.sources.drawing import SHOWN_ON, _frontal, _lateral, draw_radiograph


def drawings(view, count, seed):
    """Each with its seed and its signs, of which every one is there with a chance of 0.4."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        signs = [sign for sign in SHOWN_ON[view] if rng.random() < 0.4]
        yield [seed, number], signs, draw_radiograph(view, signs, np.random.default_rng([seed, number]))


def region(view, seed, signs, sign, frame):
    """The pixels that the sign changes, after the same framing as the picture."""
    draw = _frontal if view == "frontal" else _lateral
    with_it, without = (draw(own, np.random.default_rng(seed)) for own in (signs, set(signs) - {sign}))
    framed = frame(Image.fromarray(np.uint8(255 * (np.abs(with_it - without) > 0.02))))
    framed = framed if framed.ndim == 2 else framed.mean(axis=0)
    return framed > framed.min() / 2 + framed.max() / 2


def pointing(values, inside):
    """Whether the peak is in the region, the share of the positive values that is, and what chance would give."""
    positive = values.clip(min=0)
    mass = positive[inside].sum() / positive.sum() if positive.any() else 0
    return pd.Series({"peak": inside.flat[values.argmax()], "mass": mass, "chance": inside.mean()}, dtype=float)
