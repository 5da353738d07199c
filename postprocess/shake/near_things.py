"""Whether a fit gets a relief: it is sought (relief.py), polished (polish.py), and kept if the images bear it out."""

from copy import copy
from dataclasses import replace

import numpy as np

from postprocess.imaging import grid
from postprocess.shake.backdrop import parallax
from postprocess.shake.comparison import BlurModel, Comparison
from postprocess.shake.fit import Fit, Sought
from postprocess.shake.polish import can_polish, polish
from postprocess.shake.relief import find_relief

_BENT = 0.1
"""The field's mean parallax, in the fit's pixels. Before a flat wall it is seldom half this."""
_WEAK, _STRONG = 0.001, 0.01
"""A relief with less evidence than the first is not worth polishing, unless the field is bent. With that and the
second it needs no more proof, which a scene that is mostly black could not give."""
_BORNE_OUT = 0.01
"""The least advantage of a polished relief over the field. The network expects a street, and can make one of a flat
print. That then fits hardly better, or worse."""


def is_bent(fit: Fit) -> bool:
    """Whether the field bends towards near things. It then rounds their edges off, even if that hardly shows."""
    return bool(np.hypot(*parallax(fit.model.field[:2], fit.level.node_rays)).mean() > _BENT)


def with_relief(fit: Fit) -> Fit:
    """The fit carried on for things that its field passes over. Doubtful or moving ones are only found."""
    level, bent = copy(fit.level), is_bent(fit)
    rough = find_relief(fit.model, level, fit.comparison)
    has_depth = rough.evidence > _WEAK or bent
    polished = polish(rough, level) if has_depth and can_polish(fit.model.shake, level.focal) else None
    comparison = level.compare_anew(polished.model if polished else rough.model)
    is_clear = rough.evidence > _STRONG and bent
    if polished and not is_clear and _advantage(comparison, _flattened(polished.model, fit)) < _BORNE_OUT:
        polished = None
    found = Sought(rough.evidence, (comparison.residuals * comparison.evenness**2).reshape(level.cells), polished)
    if polished and not level.sight.moving:
        return replace(fit, model=polished.model, level=level, comparison=comparison, relief=found)
    return replace(fit, relief=found)


def with_finer_relief(fit: Fit) -> Fit:
    """For a fit that `refine` has just enlarged: the mean of its relief and one that is sought anew at this size."""
    coarse, level = fit.model, copy(fit.level)
    if coarse.relief is None or not can_polish(coarse.shake, level.focal):
        return fit
    smooth = replace(coarse, field=coarse.field + grid.gather(coarse.relief, coarse.field.shape[1:]), relief=None)
    fine = polish(find_relief(smooth, level, level.compare_anew(smooth)), level).model
    assert fine.relief is not None
    cells = fine.relief.shape[1:]
    model = replace(fine, relief=fine.relief + (coarse.layers(cells) - fine.layers(cells)) / 2)
    return Fit(model, level, level.compare_anew(model))


def _flattened(model: BlurModel, fit: Fit) -> Comparison:
    """With the relief's gains, but the fit's own offsets."""
    assert model.relief is not None
    gains = model.relief * np.array([0, 0, 1], np.float32)[:, None, None]
    return copy(fit.level).compare_anew(replace(fit.model, relief=gains))


def _advantage(first: Comparison, second: Comparison) -> float:
    """How much smaller the first's squared residuals are, as a mean log ratio."""
    both, floor = (first.evenness > 0) & (second.evenness > 0), 3 * first.noise
    return float(np.log((second.squares + floor) / (first.squares + floor)) @ both / max(both.sum(), 1))
