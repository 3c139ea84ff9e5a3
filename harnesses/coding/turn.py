"""One agent's turn, from an empty sandbox to its answer and files."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import acp
from acp import schema
from pydantic import ValidationError

from harnesses import prompts
from harnesses.coding import brief, broker, gateway, git_remote
from harnesses.coding.ledger import Ledger
from harnesses.coding.options import Options, fill
from harnesses.coding.program import SEARCH_PATH, Program
from harnesses.coding.progress import Progress
from harnesses.coding.proxy import proxy
from harnesses.coding.session import AgentFailed, Session
from harnesses.errors import ToolError, first_problem
from harnesses.events import Json
from harnesses.tools.base import Host
from harnesses.tools.masking import Mask, secrets_in
from harnesses.tools.sandbox.box import Box, Ran
from harnesses.tools.sandbox.inside.wire import HOME, SOCKETS
from harnesses.tools.sandbox.workspace import Workspace
from harnesses.worker import Job

PROXY_PORT = 18118
START_SECONDS = 120
LEAVE_SECONDS = 2
REPOSITORIES = Path(__file__).with_name("repositories.sh").read_text()
AUTHOR = {"user.name": "Threadcrew", "user.email": "threadcrew@localhost"}


class Turn:
    def __init__(self, name: str, options: Options, program: Program, host: Host, job: Job) -> None:
        self._options, self._program, self._host, self._job = options, program, host, job
        self._conversation, self._state = job.context.conversation, f"agent:{name}:{job.context.path}"
        self._key, self._ledger = gateway.mint_key(), Ledger(job)
        self._mask = Mask(
            [self._key, options.git_token, *options.credential.values(), *secrets_in(options.env)]
        )
        self._names: dict[str, str | int] = {
            "URL": f"{gateway.ORIGIN}/v1",
            "KEY": self._key,
            "MODEL": job.model.name,
            "WINDOW": job.model.window,
        }

    async def take(self) -> str:
        """Whatever the agent has written is kept, also when it fails, unless Stop or a limit ended it."""
        async with AsyncExitStack() as stack:
            # Not in our cache, since a socket's path may have only 107 bytes.
            sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="threadcrew-")), "sockets")
            await asyncio.to_thread(_make_readable, sockets)
            box = await Box.open(self._host, self._options.disk_mb, self._program.mounts | {SOCKETS: sockets})
            stack.push_async_callback(box.close)
            space = Workspace(box, self._mask)
            own_skills = await self._lay_out(space)
            outcome, ran = await self._run(box, sockets, own_skills)
            if ran.limit:
                why = ran.why_stopped(self._options)
                raise AgentFailed(
                    f"{self._options.title} was stopped: {why}. The workspace is as it was before."
                )
            await self._hand_in(space)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _lay_out(self, space: Workspace) -> dict[str, str]:
        job, private = self._job, self._host.private(self._conversation.key("thread"))
        await asyncio.to_thread(space.box.move, private / "agent")
        await space.restore(self._conversation)
        await space.restore(self._conversation, HOME, self._state)
        own = brief.own_skills(await self._chore(space.box, kind="shell", command=f"{REPOSITORIES}before"))
        ours = {name: folder for name, folder in job.context.skills.items() if name not in own}
        self._job = replace(job, context=replace(job.context, skills=ours))
        await space.prepare(self._job.context)
        for path, text in brief.files(job, self._options, self._names).items():
            await self._chore(space.box, kind="write_file", path=path, text=text)
        return own

    async def _chore(self, box: Box, **job: str) -> str:
        ran = await box.run(job, self._options, 20_000)
        if ran.code or ran.limit:
            raise AgentFailed(f"The workspace could not be prepared: {self._mask.text(ran.printed)[-300:]}")
        return ran.printed

    async def _run(self, box: Box, sockets: Path, own_skills: dict[str, str]) -> tuple[str | Exception, Ran]:
        options, ledger = self._options, self._ledger
        tools = broker.Broker(self._job, ledger)
        async with AsyncExitStack() as stack:
            session = Session(box.process, options, ledger, Progress(ledger, tools.tools), self._mask)
            stack.push_async_callback(session.close)
            meter = gateway.Gateway(ledger, self._job.model.name, self._mask, session.steer)
            routes = [*tools.routes(), *(meter.routes() if options.metered else ())]
            if options.git_token:
                routes += git_remote.GitRemote(options.git_host, options.git_token, ledger).routes()
            await stack.enter_async_context(gateway.serving(sockets / "gateway", self._key, routes))
            if options.allowed_hosts:
                await stack.enter_async_context(proxy(sockets / "proxy", options.allowed_hosts))
            running = asyncio.create_task(box.run(self._launch(), options, 4000))
            talking = asyncio.create_task(self._talk(session, bool(tools.tools), own_skills))
            stack.push_async_callback(_cancel, running, talking)
            endings: list[asyncio.Future[Any]] = [running, talking, meter.failure]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if running.done():  # its last words may still be on their way
                await asyncio.wait([talking], timeout=LEAVE_SECONDS)
            await _cancel(talking)
            await session.close()
            await asyncio.wait([running], timeout=LEAVE_SECONDS)
            box.halt()
            ran = await running
        if failure := meter.failure.result() if meter.failure.done() else meter.overflow:
            return failure, ran  # whatever the agent says: some call that an ordinary end
        return self._outcome(talking, ran), ran

    async def _talk(self, session: Session, has_tools: bool, own_skills: dict[str, str]) -> str:
        header = schema.HttpHeader(name="Authorization", value=f"Bearer {self._key}")
        server = schema.HttpMcpServer(
            type="http", name=broker.NAME, url=f"{gateway.ORIGIN}/mcp", headers=[header]
        )
        earlier = await self._conversation.load_state("thread", name := f"{self._state}:session")
        async with asyncio.timeout(START_SECONDS):
            continued = await session.open(earlier.data.decode(), [server] if has_tools else [])
        if not continued:
            await self._conversation.save_state("thread", name, session.id.encode(), earlier.version)
        task = await brief.task(self._job, self._options, own_skills, continued=continued)
        return await session.work(prompts.join(self._ledger.already_done(), task))

    def _outcome(self, talking: asyncio.Task[str], ran: Ran) -> str | Exception:
        title = self._options.title
        try:
            return talking.result() or AgentFailed(f"{title} ended with no answer.", code="empty_answer")
        except (asyncio.CancelledError, ConnectionError):
            said = self._mask.text(ran.printed).strip()[-500:]
            return AgentFailed(f"{title} crashed (exit code {ran.code}). {said}".strip())
        except acp.RequestError as error:
            return AgentFailed(prompts.clip(f"{title} failed: {error}. {error.data or ''}".strip(), 500))
        except ValidationError as error:
            return AgentFailed(f"{title} broke the protocol. {first_problem(error)}")
        except TimeoutError:
            return AgentFailed(f"{title} did not start in {START_SECONDS} s.")
        except AgentFailed as error:
            return error

    def _launch(self) -> Json:
        options, ports, git = self._options, {"gateway": gateway.PORT}, dict(AUTHOR)
        env = {"PATH": SEARCH_PATH, "PYTHONPATH": "", "DO_NOT_TRACK": "1"}
        if options.allowed_hosts:
            ports["proxy"], address = PROXY_PORT, f"http://127.0.0.1:{PROXY_PORT}"
            through = {"http_proxy": address, "https_proxy": address, "no_proxy": "localhost,127.0.0.1"}
            env |= (
                through
                | {name.upper(): value for name, value in through.items()}
                | {"NODE_USE_ENV_PROXY": "1"}
            )
        else:
            env["npm_config_offline"] = "true"  # or npm tries again for minutes
        if options.git_token:
            git |= git_remote.settings(options.git_host, self._key)
        env["GIT_CONFIG_COUNT"] = str(len(git))
        for number, (key, value) in enumerate(git.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        env |= {name: str(value) for name, value in fill(options.base.env | options.env, self._names).items()}
        return {
            "kind": "agent",
            "command": self._program.command,
            "env": env | options.credential,
            "ports": ports,
        }

    async def _hand_in(self, space: Workspace) -> None:
        """Send the files, and save the workspace and the agent's own memory of its session."""
        await space.box.run({"kind": "shell", "command": f"{REPOSITORIES}after"}, self._options, 200)
        output = await space.collect(self._job.context)
        for folder in ((), (HOME, self._state)):
            try:
                await space.save(self._conversation, *folder)
            except ToolError as error:
                output.notes.append(str(error))
        if output.files or output.notes or output.writes:
            names = ", ".join(file.name for file in output.files)
            self._ledger.show(self._ledger.step(), "send files", "done", {"files": names}, output)


def _make_readable(folder: Path) -> None:
    folder.mkdir()
    folder.chmod(0o755)


async def _cancel(*tasks: asyncio.Task[object]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
