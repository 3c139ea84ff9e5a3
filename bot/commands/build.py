"""Make a team from a description."""

from functools import partial

from adapters.outbound import Post, Text
from bot import words
from bot.admin import building, library, resources
from bot.admin.trials import Trials
from bot.commands.call import Call
from bot.commands.home import starter_buttons
from bot.commands.teams import created
from bot.errors import Refusal
from harnesses.errors import ConfigError

MAX_DESCRIPTION = 6000


async def build(call: Call) -> Post:
    app, trials = call.app, Trials(call)
    if not call.text:
        raise call.usage()
    if len(call.text) > MAX_DESCRIPTION:
        raise Refusal(f"Describe the team in {MAX_DESCRIPTION:,} characters at most.", "too_large")
    tools = {
        name: about for name, about in (await resources.with_uses(app)).items() if name not in trials.closed
    }
    ask = partial(trials.complete, app.models.get())
    try:
        team, missing = await building.design(call.text, tools, app.resources.kinds, ask)
    except ConfigError as error:
        problem = f"The model's design was wrong twice, so nothing was saved: {words.escape(str(error))}"
        raise Refusal(
            f"{problem}\n\nDescribe it more plainly, or start from a template with `new`.", "bad_output"
        ) from error
    subject = await library.create(app, call.person, team, "build", "built from a description", rename=True)
    post = await created(call, subject)
    if missing:
        needs = words.escape("; ".join(words.shorten(name, 100) for name in missing[:10]))
        post.parts.insert(-1, Text(f"**The operator would have to add**, in `threadcrew.yaml`: {needs}"))
    post.parts += [Text("Try it:"), starter_buttons(subject, team.starters)]
    return post
