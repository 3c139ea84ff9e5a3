"""The profiles, and the tools that they show or hide."""

from adapters.outbound import Post, Replace
from bot import words
from bot.admin import library, resources
from bot.commands import lists
from bot.commands.call import Call
from harnesses.profiles import BUILT_IN_TOOLS


async def profiles(call: Call) -> Post | Replace:
    app, page, rows = call.app, lists.Page.take(call), []
    for subject in app.teams.state.all("profile")[page.slice]:
        about = (await app.teams.profile(subject.name, subject.live)).description
        draft = f"v{subject.latest}" if subject.has_draft else ""
        used = words.plural(len(await library.agents_with(app, subject.name)), "agent")
        marks = await library.standing(app, subject)
        rows.append([subject.name, f"v{subject.live}", draft, marks, used, words.shorten(about, 80)])
    intro = "Profiles say how an agent runs. `show`, `edit`, `history` and the rest take `profile NAME`."
    return page.reply("profiles", intro, ["Profile", "Live", "Draft", "Notes", "Used by", "About"], rows)


async def tools(call: Call) -> Post | Replace:
    page, live = lists.Page.take(call), await call.app.teams.live_profiles()
    hide_own = ", ".join(name for name, profile in live.items() if not profile.own_tools)
    rows = [[name, about, hide_own] for name, about in resources.purposes(call.app).items()]
    for choice, names in BUILT_IN_TOOLS.items():
        hidden = ", ".join(name for name, profile in live.items() if choice not in profile.built_ins)
        rows += [[name, f"comes with a profile's {choice}", hidden] for name in names]
    intro = "The tools that a specialist can be given, and those that come with its profile."
    return page.reply("tools", intro, ["Tool", "For", "Hidden by"], rows[page.slice])
