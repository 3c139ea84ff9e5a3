"""What a coding agent is told, and the files that are laid out for it."""

import json
import sys
from pathlib import PurePosixPath

from harnesses import prompts
from harnesses.coding.options import Options, fill
from harnesses.tools.sandbox import inputs
from harnesses.tools.sandbox.bubblewrap import shown_packages
from harnesses.tools.sandbox.inside.wire import HOME
from harnesses.worker import Job

SETTING = (
    "You work for people in a chat thread, who read only your last message: end with what you did and how you "
    "checked it. Nobody can answer a question until you end. Work in /workspace, which lasts between turns. "
    "Copy each file that they should get to /output; changes to a git repository are sent as a diff."
)
PUSHING = (
    "git can reach https://{}/ and is signed in there. A push waits up to ten minutes for a person to "
    "approve it, so give that command as long."
)
PLAYBOOKS = "/tmp/playbooks"
USER_PACKAGES = f"{HOME}/.local/lib/python3.{sys.version_info.minor}/site-packages"
EARLIER = 10


def files(job: Job, options: Options, names: dict[str, str | int]) -> dict[str, str]:
    """By path: the specialist's playbooks, a pointer to our Python packages, and the preset's settings."""
    laid = {f"{PLAYBOOKS}/{book.name}.md": book.content for book in job.specialist.playbooks}
    # Not through PYTHONPATH, which would put our packages ahead of those in a project's own environment.
    laid[f"{USER_PACKAGES}/installed.pth"] = "\n".join(shown_packages())
    for path, content in fill(options.base.files, names).items():
        laid[path.replace("~", HOME, 1)] = content if isinstance(content, str) else json.dumps(content)
    return laid


def own_skills(listing: str) -> dict[str, str]:
    """Where each of a repository's skills is, by name."""
    paths = [PurePosixPath(line) for line in listing.splitlines() if line.endswith("/SKILL.md")]
    return {path.parent.name: str(path) for path in paths}


async def task(job: Job, options: Options, own: dict[str, str], *, continued: bool) -> str:
    run, hosts = job.run, ", ".join(options.allowed_hosts)
    skills = {name: f"/skills/{name}/SKILL.md" for name in job.context.skills}
    skills |= {book.name: f"{PLAYBOOKS}/{book.name}.md" for book in job.specialist.playbooks} | own
    listed = "".join(f"\n- {name}: {path}" for name, path in skills.items())
    # A continued session knows its own turns, but not what other specialists have answered since.
    history = run.history[-(1 if continued else EARLIER) :]
    earlier = "".join(f"\n- Asked: {e.question[:2000]}\n  Answered: {e.answer[:2000]}" for e in history)
    asked = job.context.question
    return prompts.join(
        SETTING,
        f"The network reaches only: {hosts}." if hosts else "There is no network.",
        PUSHING.format(options.git_host) if options.git_token else "",
        job.specialist.instructions,
        run.team.prime.instructions if job.lone else "",
        f"Skills. When one fits the task, read it first and follow it:{listed}" if listed else "",
        await inputs.describe(job.context, as_frames=False),
        f"Earlier in the thread:{earlier}" if earlier else "",
        *job.briefing,
        f"The person wrote: {asked}" if job.task not in asked else "",
        f"Task: {job.task}",
    )
