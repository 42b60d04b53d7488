"""How well the heat maps of a finished run on the phantom find the signs that were drawn."""

from copy import deepcopy

import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy.ndimage import binary_fill_holes, distance_transform_edt

from cxr_nb.core.settings import FIVE_OBSERVATIONS
from cxr_nb.core.workspace import Workspace
from cxr_nb.encoders.heat import heat_maps
from cxr_nb.encoders.towers import load_image_encoder
from cxr_nb.run.sight import _Mapper
from cxr_nb.sources.drawing import SHOWN_ON, _frontal, _lateral, draw_radiograph

TOLERANCE = 15 / 224  # of the picture's width, as in the usual pointing game


def signs_drawn(study, seed):
    """Each sign of a study with its slot, its picture, and a mask of the pixels that it changes. The study is drawn again."""
    rng = np.random.default_rng([seed, study["row"], 1])
    signs = [name for name in FIVE_OBSERVATIONS if rng.random() < (0.75 if study[f"label:{name}"] else 0.1)]
    for slot, view, draw in (("image_1", "frontal", _frontal), ("image_2", "lateral", _lateral)):
        before, picture = deepcopy(rng), draw_radiograph(view, signs, rng)
        assert np.array_equal(picture, Image.open(study[slot])), "these are the run's own pixels"
        for sign in (own for own in SHOWN_ON[view] if own in signs):
            changed = np.abs(draw(signs, deepcopy(before)) - draw(set(signs) - {sign}, deepcopy(before))) > 0.02
            yield sign, slot, picture, Image.fromarray(np.uint8(255 * binary_fill_holes(changed)))


def region(mask, frame):
    framed = frame(mask)
    framed = framed if framed.ndim == 2 else framed.mean(axis=0)
    return distance_transform_edt(framed < framed.min() / 2 + framed.max() / 2) <= TOLERANCE * len(framed)


def pointing(values, inside):
    """Whether the peak is in the region, and the share of the positive values that is."""
    positive = values.clip(min=0)
    return float(inside.flat[values.argmax()]), positive[inside].sum() / max(positive.sum(), 1e-12)


def pointing_game(run, condition, most):
    """A row for up to `most` test images of each sign. The control is the same score with its features shuffled."""
    work, rng, found = Workspace(run.folder), np.random.default_rng(0), []
    mapper = _Mapper(condition, "u_ones", run.settings, work, work)
    encoder, studies = load_image_encoder(run.settings.models.image_encoder, True), mapper.data.studies
    for row in np.flatnonzero(studies["split"] == "test"):
        for sign, slot, picture, mask in signs_drawn(studies.iloc[row], run.settings.data.phantom_seed):
            if sum(own[0] == sign for own in found) < most:
                score, average = mapper.model.score(row, 0, slot, [sign]), mapper.average(slot, 0)
                order, start = rng.permutation(len(average)), torch.tensor(average)

                def both(h, score=score, order=order, start=start):
                    return torch.cat([score(h), score(start.to(h) + (h - start.to(h))[:, order])], dim=1)

                heat, inside = heat_maps(encoder, picture, both, average), region(mask, encoder.frame)
                found.append(
                    (sign, *pointing(heat.spread(0), inside), *pointing(heat.spread(1), inside), inside.mean())
                )
        if len(found) == most * len(FIVE_OBSERVATIONS):
            break
    return pd.DataFrame(found, columns=["sign", "peak", "mass", "shuffled_peak", "shuffled_mass", "chance"])
