"""Choosing the clock offset for one burst of frames: the times propose, and the pictures confirm."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ingest import clocks
from ingest.clocks import Offset
from ingest.evidence import Ask, Look, Shift, joint_weight, weight
from ingest.shots import Half

Link = tuple[int, int]
"""A sharp frame and a blur frame, by index."""

# Weights and leads are logs of odds.
_PROBES = (3, 8)
_CANDIDATES, _RIVALS, _CLOSE_CALLS = 30, 4, 5
_CONFIRMED, _LEAD_BY_PICTURES, _LEAD_BY_TIMES = 1.5, 3.0, 1.5
_KNOWN_OFFSET, _OUT_OF_REACH, _HOPELESS = 4.0, 6.0, 8.0
_CROWDED_S = 2.5


@dataclass
class Choice:
    seconds: float
    links: list[Link]


class Burst:
    """Frames of the blur camera that share an offset, and the sharp frames that might go with them."""

    def __init__(self, sharp: list[Half], blur: list[Half], ask: Ask, known_seconds: float | None = None) -> None:
        self.sharp, self.blur, self._ask, self._known_seconds = sharp, blur, ask, known_seconds
        self._sharp_times, self._blur_times = (np.array([half.time for half in side]) for side in (sharp, blur))
        self._even = clocks.is_even(self._blur_times)
        self._looks: dict[Link, Look] = {}
        self.ambiguous = False

    def choose(self) -> Choice | None:
        offsets = self._offsets()
        close_calls = 0
        for offset in offsets:
            others = [other for other in offsets if other is not offset]
            shift = self._confirm(offset, others)
            if shift is None:
                continue
            rivals = [other for other in others if self._lead_by_times(offset, other) < _OUT_OF_REACH][:_RIVALS]
            if all(self._beats(offset, rival) for rival in rivals):
                return Choice(offset.seconds, self._links(offset, shift))
            self.ambiguous, close_calls = True, close_calls + 1
            if close_calls == _CLOSE_CALLS:
                break
        return None

    def shows_another_place(self, seconds: float) -> bool:
        offset = clocks.fit(self._sharp_times, self._blur_times, seconds)
        answers = [look.same_place for look in self._probe(offset, _PROBES[0])]
        return False in answers and True not in answers

    def _offsets(self) -> list[Offset]:
        seconds = clocks.likely_seconds(self._sharp_times, self._blur_times, _CANDIDATES)
        distinct: list[Offset] = []
        for guess in seconds if self._known_seconds is None else [self._known_seconds, *seconds]:
            offset = clocks.fit(self._sharp_times, self._blur_times, guess)
            if offset.partners:
                distinct.append(offset)
        distinct.sort(key=lambda offset: (-offset.support - self._familiarity(offset), -len(offset.partners)))
        kept: list[Offset] = []
        for offset in distinct:
            if all(abs(offset.seconds - other.seconds) > clocks.TOLERANCE_S for other in kept):
                kept.append(offset)
        return kept

    def _familiarity(self, offset: Offset) -> float:
        known = self._known_seconds
        return _KNOWN_OFFSET if known is not None and abs(offset.seconds - known) <= clocks.TOLERANCE_S else 0.0

    def _lead_by_times(self, offset: Offset, rival: Offset) -> float:
        """In an even rhythm, a frame lost here or there makes a wrong offset fit as well as the right one."""
        by_count = 0 if self._even else offset.support - rival.support
        return by_count + self._familiarity(offset) - self._familiarity(rival)

    def _confirm(self, offset: Offset, others: list[Offset]) -> Shift | None:
        """The shift between the cameras, if the pictures bear the offset out. The true one may not be on offer."""
        leads = [self._lead_by_times(offset, other) for other in others]
        # Among many guesses, one will look right by chance.
        needed = _CONFIRMED + math.log(1 + sum(lead <= 0 for lead in leads))
        needed -= max(self._familiarity(offset), min(leads, default=0) / 2)
        for count in _PROBES:
            total, shift = joint_weight(self._probe(offset, count))
            if total >= needed + (2 if count < min(len(offset.partners), _PROBES[-1]) else 0):
                return shift
            if total < needed - _HOPELESS:
                break
        return None

    def _beats(self, offset: Offset, rival: Offset) -> bool:
        by_times = self._lead_by_times(offset, rival)
        needed = _LEAD_BY_TIMES if by_times >= 2 else _LEAD_BY_PICTURES
        for count in _PROBES:
            disputes = self._disputes(offset, rival, count)
            if not disputes:
                return True
            ours, theirs = (joint_weight(self._look(links))[0] for links in zip(*disputes, strict=True))
            if by_times + ours - theirs >= needed:
                return True
        return False

    def _disputes(self, offset: Offset, rival: Offset, count: int) -> list[tuple[Link, Link]]:
        """Frames that the two offsets give different partners."""
        shared = clocks.spread([index for index in offset.partners if index in rival.partners], count)
        if not shared:
            theirs = {sharp: blur for blur, found in rival.partners.items() for sharp in found}
            links = [(sharp, blur) for blur, found in offset.partners.items() for sharp in found if sharp in theirs]
            return [(link, (link[0], theirs[link[0]])) for link in clocks.spread(links, count)]
        both = zip(self._best_links(offset, shared), self._best_links(rival, shared), strict=True)
        return [(link, other) for link, other in both if link != other]

    def _probe(self, offset: Offset, count: int) -> list[Look]:
        return self._look(self._best_links(offset, clocks.spread(list(offset.partners), count)))

    def _best_links(self, offset: Offset, frames: list[int]) -> list[Link]:
        options = [[(sharp, blur) for sharp in offset.partners[blur]] for blur in frames]
        self._look(link for links in options for link in links)
        return [max(links, key=lambda link: weight(self._looks[link])) for links in options]

    def _links(self, offset: Offset, shift: Shift) -> list[Link]:
        """Pair each frame by its time where that leaves no doubt, and otherwise by its picture as well."""
        nearby = clocks.near(self._sharp_times, self._blur_times + offset.seconds, _CROWDED_S)
        doubtful = self._doubtful(offset, nearby)
        links = [(found[0], blur) for blur, found in offset.partners.items() if blur not in doubtful]
        contested = [(sharp, blur) for blur in sorted(doubtful) for sharp in nearby[blur]]
        on_time = {link for link in contested if link[0] in offset.partners.get(link[1], ())}
        looks = self._look(contested)
        odds = {
            link: weight(look, shift) - 2 * (link not in on_time) for link, look in zip(contested, looks, strict=True)
        }
        floor = 0.5 if 2 * offset.lone > len(offset.partners) else -1.5
        for link in sorted(contested, key=lambda link: -odds[link]):
            if link not in odds or link not in on_time:
                continue
            competing = [other for other in odds if other != link and (other[0] == link[0] or other[1] == link[1])]
            if odds[link] >= max([floor, *(odds[other] + _LEAD_BY_TIMES for other in competing)]):
                links.append(link)
                for other in competing:
                    del odds[other]
        return sorted(links)

    def _doubtful(self, offset: Offset, nearby: list[range]) -> set[int]:
        """Blur frames with close neighbours, beside a frame that has no partner, or at the tolerance's edge."""
        times, doubtful = self._blur_times + offset.seconds, set()
        for blur, found in enumerate(nearby):
            beside = [other for other in (blur - 1, blur + 1) if 0 <= other < len(nearby)]
            if len(found) > 1 or any(set(found) & set(nearby[other]) for other in beside):
                doubtful.add(blur)
            elif blur in offset.partners:
                late = abs(self._sharp_times[found[0]] - times[blur]) > 0.95
                if late or any(other not in offset.partners for other in beside):
                    doubtful.add(blur)
        return doubtful

    def _look(self, links: Iterable[Link]) -> list[Look]:
        links = list(links)
        if new := [link for link in dict.fromkeys(links) if link not in self._looks]:
            answers = self._ask([(self.sharp[sharp], self.blur[blur], "blur") for sharp, blur in new])
            self._looks.update(zip(new, answers, strict=True))
        return [self._looks[link] for link in links]
