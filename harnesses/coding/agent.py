"""A coding agent as a resource."""

import asyncio
import importlib
import logging
import shutil
from typing import Self

from harnesses.coding.options import Entry, Options
from harnesses.coding.program import Program, locate
from harnesses.coding.proxy import find_tinyproxy
from harnesses.errors import ConfigError
from harnesses.events import File, Json
from harnesses.models import Model
from harnesses.tools.base import Host
from harnesses.tools.sandbox.bubblewrap import Unavailable
from harnesses.tools.sandbox.pool import Pool
from harnesses.tools.sandbox.tools import OFF
from harnesses.worker import Job, Worker
from harnesses.yaml_files import validate

log = logging.getLogger(__name__)

TURNS_AT_ONCE = 4


class CodingAgent(Worker):
    def __init__(self, name: str, options: Options, host: Host) -> None:
        self._no_proxy = bool(options.preset) and options.hosts is None and not shutil.which("tinyproxy")
        if self._no_proxy:  # the operator asked for no host, so the agent can do without the usual ones
            options = options.model_copy(update={"hosts": []})
        self._name, self._options, self._host = name, options, host
        self._pool, self._turns = Pool.of(host), asyncio.Semaphore(TURNS_AT_ONCE)

    @classmethod
    def from_config(cls, name: str, options: Json, host: Host) -> Self:
        return cls(name, validate(Entry, options, f"resources.{name}").agent, host)

    @classmethod
    def reads(cls, file: File) -> bool:
        return True

    def label(self, model: Model) -> str:
        return f"{self._options.title} · {model.name if self._options.metered else 'not metered'}"

    async def check(self) -> str:
        options = self._options
        key = ", ".join(options.credential) or " or ".join(options.base.credentials)
        pays = f"{key}, not metered" if key else "a key minted for each turn, metered"
        steers = "steerable mid-turn" if options.steers else "steered at the turn's end"
        hosts = f"{len(options.allowed_hosts)} allowed hosts" if options.allowed_hosts else "no network"
        if self._no_proxy:
            hosts += " (package registries and GitHub need tinyproxy: `apt install tinyproxy-bin`)"
        try:
            program = await asyncio.to_thread(self._resolve)
        except ConfigError as error:
            raise ConfigError(f"{error} It would use {pays}; {steers}; {hosts}.", code=error.code) from error
        await self._pool.probe()
        return f"{options.title} at {program.found}; {pays}; {steers}; {hosts}"

    async def work(self, job: Job) -> str:
        program = await asyncio.to_thread(self._resolve)
        await asyncio.to_thread(
            importlib.import_module, "harnesses.coding.turn"
        )  # the SDK takes most of a second
        from harnesses.coding.turn import Turn

        async with self._pool.turn_in(job.context.conversation), self._turns:
            try:
                return await Turn(self._name, self._options, program, self._host, job).take()
            except Unavailable as error:
                log.warning("%s is off: %s", self._name, error)
                raise Unavailable(OFF) from error

    def _resolve(self) -> Program:
        """Raises ConfigError, with the cure, if the agent could not run."""
        options, program = self._options, locate(self._options, self._host.base)
        if not options.metered and not options.credential:
            raise ConfigError(
                f"{options.title} cannot use our gateway, so it needs its own key: "
                f"set {' or '.join(options.base.credentials)} under `credential`. Its use is then not metered."
            )
        if options.allowed_hosts:
            find_tinyproxy()
        return program
