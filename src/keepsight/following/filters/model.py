"""What is known of the target's appearance, and how it is found in a part of a frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from keepsight.following.filters.colours import ColourModel, ColourSample
from keepsight.following.filters.features import Features, Network
from keepsight.following.filters.filter import PositionFilter, recentre
from keepsight.following.filters.mask import MaskModel, on_grid
from keepsight.following.filters.outline import Outline
from keepsight.following.filters.patches import CELL, cut_patch
from keepsight.following.filters.peak import refine_peak
from keepsight.following.filters.size import SizeFilter
from keepsight.following.settings import Settings
from keepsight.types import Image

_LONGEST = 5
"""Targets thinner than this aspect ratio are stretched to it, so that they fit the patch and are some cells wide."""
_SCALE_STEP, _ASPECT_STEP = 1.03 ** (33 / 17), 1.04
_MASK = 0.6
"""The mask model's say in where the edges are, against colour's."""


@dataclass
class Candidate:
    """The best match in one search area."""

    centre: np.ndarray
    size: np.ndarray
    """Both in frame pixels; the size is the one that was searched for."""
    peak: float
    similarity: float
    """To the target, by colour and by the mask model if there is one, from 0 to 1."""
    first_similarity: float
    """By colour, to the target on its first frame."""
    shift: np.ndarray
    """From the patch's centre, in cells."""
    patch: Image
    spectrum: np.ndarray
    colours: ColourSample
    points: np.ndarray | None
    """The mask model's sample."""


class TargetModel:
    """The position, size and colour models. They see the target in patches, where its size is always ``target``."""

    def __init__(
        self, image: Image, centre: np.ndarray, size: np.ndarray, settings: Settings, network: Network | None
    ) -> None:
        self.settings = settings
        natural = np.sqrt(size.prod()) * settings.search / CELL
        cells = min(settings.cells, key=lambda option: abs(option - natural))
        self.shape, self.middle = (cells * CELL, cells * CELL), np.full(2, cells * CELL / 2)
        aspect = np.clip(size[0] / size[1], 1 / _LONGEST, _LONGEST)
        self.target = aspect ** np.array([0.5, -0.5]) * cells * CELL / settings.search
        self.features = Features(cells, _is_grey(image), settings, network)
        patch = cut_patch(image, centre, size / self.target, self.shape)
        features = self.features(patch)
        self.position = PositionFilter(features, self.target / CELL, settings)
        ladders = [((1, 1), settings.scales, _SCALE_STEP), ((1, -1), settings.aspects, _ASPECT_STEP)]
        grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
        self.sizes = [SizeFilter(grey, self.target, *ladder) for ladder in ladders if ladder[1]]
        sample = ColourSample(cv2.cvtColor(patch, cv2.COLOR_BGR2YCrCb), self.middle, self.target)
        self.colours = ColourModel(sample)
        points = self._points(features, self.middle, self.target)
        self.mask = None if points is None else MaskModel(points)
        self.outline = Outline(self._profiles(sample, points))

    def match(self, image: Image, centre: np.ndarray, size: np.ndarray) -> Candidate:
        """Search around ``centre`` for a target of about ``size``."""
        step = size / self.target
        patch = cut_patch(image, centre, step, self.shape)
        features = self.features(patch)
        spectrum = fft.rfft2(features)
        response = self.position.respond(spectrum)
        row, column = divmod(int(fft.irfft2(response).argmax()), len(response))
        shift, peak = refine_peak(response, row, column)
        box = self.outline.around(self.middle + shift * CELL, self.target)
        colours = ColourSample(cv2.cvtColor(patch, cv2.COLOR_BGR2YCrCb), *box)
        similarity, first_similarity = self.colours.similarity(colours)
        points = self._points(features, *box)
        if self.mask and points is not None:
            similarity = (similarity + self.mask.similarity(points)) / 2
        found = centre + shift * CELL * step
        return Candidate(found, size, peak, similarity, first_similarity, shift, patch, spectrum, colours, points)

    def learn(self, candidate: Candidate, trust: float) -> tuple[np.ndarray, np.ndarray]:
        """Learn from a candidate at the share ``trust`` of the usual rates; return the filters' centre and size."""
        grey, middle = cv2.cvtColor(candidate.patch, cv2.COLOR_BGR2GRAY), self.middle + candidate.shift * CELL
        offset, stretch = self.outline.hand_over()
        if self.settings.outline:
            self.outline.fit(self._profiles(candidate.colours, candidate.points), trust)
        if self.mask and candidate.points is not None:
            self.mask.learn(candidate.points, trust)
        self.colours.learn(candidate.colours, trust)
        change = sum(each.follow(grey, middle, stretch, trust, self.settings.size_rate) for each in self.sizes)
        self.position.learn(recentre(candidate.spectrum, candidate.shift + offset * self.target / CELL), trust)
        return candidate.centre + offset * candidate.size, candidate.size * np.exp(change)

    def _points(self, features: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray | None:
        return on_grid(features / self.features.window, centre, size) if self.settings.mask else None

    def _profiles(self, colours: ColourSample, points: np.ndarray | None) -> np.ndarray:
        profiles = self.colours.profiles(colours)
        if self.mask and points is not None:
            profiles += _MASK * (self.mask.profiles(points) - profiles)
        return profiles


def _is_grey(image: Image) -> bool:
    """Grey video often comes as three equal channels."""
    sparse = image[:: len(image) // 32 + 1, :: image.shape[1] // 32 + 1]
    return image.ndim == 2 or bool(np.ptp(sparse, axis=2).max() <= 2)
