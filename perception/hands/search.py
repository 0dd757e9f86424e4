"""When and where to look for a hand.

One pass of the palm detector over a whole picture costs as much as several faces. So the frame's
thumbnail picks out small places: within someone's reach, where something of their skin's colour has
appeared since that place was last searched. A token bucket rations the work. The weaker the
evidence, the fuller the bucket must be, which keeps a reserve for the hand that is really raised.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.hands.ownership import HAND_CROP, Owner
from perception.hands.palms import LARGE, MEDIUM, SMALL
from perception.hands.skin import SkinTones
from perception.names import Side
from perception.reading import Floats, Picture
from perception.thumbnail import NOISE, Thumbnail, samples_within

# A token pays for one small pass of the palm detector. Rates are per second: with nobody in view,
# for each person, for each hand, and while a hand is being regained.
_CAPACITY, _SWEEP_TOKENS = 30.0, 23.0
_NOBODY_RATE, _PERSON_RATE, _HAND_RATE, _HURRIED_RATE = 1.5, 3.5, 4.0, 18.0
_LONGEST_FRAME = 1 / 25
"""A longer frame earns no more tokens, so that a slow machine is not slowed further."""
_PERIOD, _SWEEP_PERIOD = 0.06, 5.0
"""Seconds between looks at the thumbnail, and between searches of what has not changed."""

# Lengths are in heights of a face.
_PIXELS_PER_FACE = 31
"""The detector's recall falls off below this scale."""
_REACH = -4.5 - 3.5j, 4.5 + 6j
_WIDE_VIEW, _WIDE_DROP = 6.5, 1.5
# The head takes in the hair and the neck, which have the colour of skin and move.
_HEAD, _JAW = (-0.7 - 0.9j, 0.7 + 1.1j), (-0.6 + 0.1j, 0.6 + 1.1j)
_CHIN, _HEAD_MOVED, _HAND_AREA = 0.6, 0.06, 0.3
_SQUARE = -1 - 1j, 1 + 1j

# Evidence is 1 for skin that has appeared. Other changes count for a little, for gloves.
_UNSEARCHED_SKIN, _SKIN_AT_THE_JAW, _OTHER_CHANGE = 0.14, 0.05, 0.06
_ON_A_HAND = (0.0, 0.0), (0.6, 0.3), (1.2, 0.3)
"""Crop widths from a followed hand's centre along its forearm, and what evidence counts there."""
_WEAKEST, _STRONG = 0.05, 0.5
"""As shares of a hand's area: evidence that is worth a pass, and that may empty the bucket."""
_UNUSUAL, _HABIT_SECONDS = 1.6, 5.0
"""Where hair or bare shoulders keep moving, strong evidence is this many times what is usual."""


class SearchStep(NamedTuple):
    """A `guess` at a hand's crop. If it is wrong, a `view` for the palm detector at a `width`."""

    guess: SquareCrop | None
    view: SquareCrop | None
    width: int


class HandSearch:
    """Hands out the steps of the search. Whoever takes them pays with `spend`."""

    def __init__(self) -> None:
        self._tokens = _CAPACITY
        self._since_look = self._since_sweep = math.inf
        self._usual = 0.0
        self._size = 0, 0
        self._heads: dict[int, complex] = {}
        # Each sample as it was when last searched, and its evidence if it is skin and is unchanged.
        self._searched: Picture = np.empty(0, np.uint8)
        self._stale: Floats = np.empty(0, np.float32)
        self._sweep_due = self._exhausted = False
        self._least_change = float(NOISE)

    def spend(self, tokens: float) -> None:
        """Pay for work that the search has led to."""
        self._tokens = max(self._tokens - tokens, 0.0)

    def hurry(self, elapsed: float) -> None:
        """A hand has been glimpsed or lost: look in this frame, and with more to spend."""
        self._tokens += _HURRIED_RATE * elapsed
        self._since_look, self._usual = math.inf, 0.0

    def steps(
        self,
        thumbnail: Thumbnail,
        people: Collection[Owner],
        wanting: Mapping[Owner | None, Side | None],
        hands: Sequence[SquareCrop],
        elapsed: float,
    ) -> Iterator[SearchStep]:
        """The steps that are due in this frame, beside the `hands` that are already followed.

        `wanting` are those of the `people` who lack a hand, each with its side if that is known.
        None stands for anyone out of view.
        """
        self._advance(thumbnail, people, len(hands), elapsed)
        if not wanting or self._tokens < 1 or self._since_look < _PERIOD:
            return
        self._since_look, pixels = 0.0, thumbnail.pixels
        differences = cv2.absdiff(pixels, self._searched)
        if self._exhausted and differences.max() <= self._least_change:
            return

        skin = SkinTones(thumbnail, people)
        self._least_change, self._exhausted = skin.least_change, False
        changed = cv2.inRange(differences, (0,) * 3, (skin.least_change,) * 3) == 0
        self._discount_heads(pixels, changed, people)
        if self._tokens >= _SWEEP_TOKENS and (self._sweep_due or changed.mean() > 0.5):
            self._sweep_due, self._searched = False, pixels.copy()
            self._stale[changed] = _UNSEARCHED_SKIN
            for each in people:
                self._stale[self._part(each.centre, each.height, *_HEAD)] = 0
                self._stale[self._part(each.centre, each.height, *_JAW)] = _UNSEARCHED_SKIN
            yield from (SearchStep(None, self._wide_view(person), LARGE) for person in wanting)
            return

        evidence = self._evidence(skin, changed, hands)
        for _ in wanting:
            peaks = [(*self._peak(evidence, person), person) for person in wanting]
            strength, centre, unit, person = max(peaks, key=lambda peak: peak[0])
            self._exhausted = strength < _WEAKEST and not self._sweep_due
            strong = max(_STRONG, _UNUSUAL * self._usual)
            if strength < _WEAKEST or self._tokens < _CAPACITY * (1 - strength / strong):
                return
            self._usual = max(self._usual, (self._usual + strength) / 2)
            width = SMALL if person else MEDIUM
            view = SquareCrop(centre, unit * width / _PIXELS_PER_FACE)
            # A palm at the view's edge is cut, so only the middle counts as searched. Where the
            # evidence was strong, a hand that is missed and then held still gets a second look.
            part = self._part(centre, 0.35 * abs(view.edge), *_SQUARE)
            self._searched[part], evidence[part] = pixels[part], 0
            self._stale[part] = _UNSEARCHED_SKIN * changed[part] * (strength > strong)
            if person:
                guess = person.guess(_off_the_face(centre, person), wanting[person])
                yield SearchStep(guess, view if strength > strong else None, width)
            else:
                yield SearchStep(SquareCrop(centre, HAND_CROP * unit), view, width)

    def _advance(
        self, thumbnail: Thumbnail, people: Collection[Owner], hands: int, elapsed: float
    ) -> None:
        self._since_look += elapsed
        self._since_sweep += elapsed
        self._usual *= math.exp(-elapsed / _HABIT_SECONDS)
        rate = _PERSON_RATE * len(people) + _HAND_RATE * hands or _NOBODY_RATE
        self._tokens = min(self._tokens + rate * min(elapsed, _LONGEST_FRAME), _CAPACITY)

        heads, resized = self._heads, thumbnail.size != self._size
        self._heads = {person.id: heads.get(person.id, person.centre) for person in people}
        if resized:
            self._size, self._searched = thumbnail.size, thumbnail.pixels.copy()
        if resized or self._heads.keys() - heads.keys():
            self._tokens, self._since_look = _CAPACITY, math.inf
        elif not people or self._since_sweep < _SWEEP_PERIOD:
            return
        self._stale = np.full(self._searched.shape[:2], _UNSEARCHED_SKIN, np.float32)
        self._since_sweep, self._sweep_due, self._exhausted = 0.0, True, False

    def _discount_heads(
        self, pixels: Picture, changed: np.ndarray, people: Collection[Owner]
    ) -> None:
        """A head that has moved counts as searched. On one that has not, a change may be a hand."""
        for person in people:
            if abs(person.centre - self._heads[person.id]) > _HEAD_MOVED * person.height:
                head, jaw = (self._part(person.centre, person.height, *at) for at in (_HEAD, _JAW))
                self._heads[person.id] = person.centre
                self._searched[head], changed[head] = pixels[head], False
                self._stale[jaw] = np.maximum(self._stale[jaw], _SKIN_AT_THE_JAW)

    def _wide_view(self, person: Owner | None) -> SquareCrop:
        """A person's upper body, moved to waste little outside the picture. Or all of it."""
        if person is None:
            return SquareCrop(complex(*self._size) / 2, max(self._size))
        side = min(_WIDE_VIEW * person.height, max(self._size))
        wanted = person.centre + 1j * _WIDE_DROP * person.height
        x, y = (
            sorted([side / 2, at, length - side / 2])[1]
            for at, length in zip((wanted.real, wanted.imag), self._size, strict=True)
        )
        return SquareCrop(complex(x, y), side)

    def _evidence(
        self, skin: SkinTones, changed: np.ndarray, hands: Sequence[SquareCrop]
    ) -> Floats:
        """For each sample, from 0 to 1, how much it suggests a hand that is not yet followed."""
        evidence: Floats = np.where(
            skin.mask(), np.maximum(self._stale, changed), changed * np.float32(_OTHER_CHANGE)
        )
        for crop in hands:
            for along, share in _ON_A_HAND:
                centre = crop.centre + 1j * along * crop.edge
                evidence[self._part(centre, abs(crop.edge) / 3, *_SQUARE)] *= share
        return evidence

    def _peak(self, evidence: Floats, person: Owner | None) -> tuple[float, complex, float]:
        """The most evidence in a hand's area, its place, and the height of a face to match it."""
        rows, columns = evidence.shape
        across, down = self._size[0] / columns, self._size[1] / rows
        if person:
            unit, part = person.height, self._part(person.centre, person.height, *_REACH)
        else:
            # With no face to give the scale, all that has the colour of skin may be one hand.
            area = np.count_nonzero(evidence > _OTHER_CHANGE) * across * down
            longest = max(self._size)
            unit = min(max(math.sqrt(area / _HAND_AREA), longest / 12), longest / 2.5)
            part = slice(0, rows), slice(0, columns)
        window = round(unit / across) | 1, round(unit / down) | 1
        means = cv2.blur(evidence[part], window, borderType=cv2.BORDER_CONSTANT)
        _, most, _, (x, y) = cv2.minMaxLoc(means)
        centre = complex((part[1].start + x + 0.5) * across, (part[0].start + y + 0.5) * down)
        return most / _HAND_AREA, centre, unit

    def _part(self, origin: complex, unit: float, low: complex, high: complex) -> tuple[slice, ...]:
        return samples_within(self._size, origin + unit * low, origin + unit * high)


def _off_the_face(point: complex, person: Owner) -> complex:
    """Only fingers reach far up a face, so the middle of their hand is down at the chin."""
    on_face = abs(point - person.centre) < _CHIN * person.height
    return complex(point.real, person.centre.imag + _CHIN * person.height) if on_face else point
