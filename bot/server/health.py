"""Up, degraded or down, part by part."""

import time
from collections.abc import Callable, Mapping
from typing import Literal

Status = Literal["starting", "up", "degraded", "down"]

GRACE_SECONDS = 30
"""At the start we wait this long for every part, and then serve with what works."""
PATIENCE_SECONDS = 10
"""A part must fail for this long to count, so a reconnect or one slow heartbeat changes nothing."""
VITAL = "database"


class Health:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.probes: Mapping[str, Callable[[], bool]] = {}
        """Empty until the server has started."""
        self.ready = False
        self.draining = False
        self._clock, self._started = clock, clock()
        self._last_good: dict[str, float] = {}

    def probe(self) -> None:
        now = self._clock()
        self._last_good |= {name: now for name, works in self.probes.items() if works()}
        waited = now - self._started > GRACE_SECONDS
        self.ready |= bool(self.probes) and (waited or len(self._last_good) == len(self.probes))

    def report(self) -> tuple[Status, dict[str, Status]]:
        self.probe()
        failing: Status = "down" if self.ready else "starting"
        oldest = self._clock() - PATIENCE_SECONDS
        parts: dict[str, Status] = {
            name: "up" if self._last_good.get(name, oldest) > oldest else failing for name in self.probes
        }
        if not self.ready:
            return "starting", parts
        if self.draining or parts[VITAL] == "down":
            return "down", parts
        return ("degraded" if "down" in parts.values() else "up"), parts
