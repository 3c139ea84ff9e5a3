"""What an agent is given, and what the reader is told of its sources."""

import asyncio
import shutil
from pathlib import Path

import pytest

from harnesses.conversation import MemoryConversation
from harnesses.errors import ConfigError, ToolError
from harnesses.events import Briefing, Route, Source, Task
from harnesses.tools.documents import Documents, Uploads
from harnesses.tools.documents.desk import NOTHING
from tests.support import ROOT

SAVED = Path(__file__).with_name("saved")
HANDBOOK = {file.name: file.read_text() for file in (ROOT / "bot/sample/handbook").iterdir()}
LONG = "".join(f"# Part {n}\n\nClause{n:03}x applies. {'Filler words go here. ' * 20}\n\n" for n in range(60))


async def test_the_briefing_holds_and_names_only_the_passages_that_matter(office):
    output = await office.brief("How long do customers have to return a tent?", docs=office.open(HANDBOOK))
    assert output.sources == [Source("refunds.md", "Window")]
    assert output.text.startswith("[refunds.md#1] Refunds › Window\nCustomers can return any product")


async def test_the_persons_own_words_count_beside_the_task(office):
    output = await office.brief("Look this up.", "Is express quick?", docs=office.open(HANDBOOK))
    assert output.sources == [Source("shipping.md", "Prices and times")]


async def test_with_no_match_there_is_no_source_and_unread_files_are_named(office):
    documents = office.open(HANDBOOK | {"pensions.doc": "x"})
    note = "pensions.doc was not read: .doc files are not read; save it as DOCX or PDF."
    output = await office.brief("What is the capital of Peru?", docs=documents)
    assert (output.text, output.sources, output.notes) == (f"{NOTHING}\n\n{note}", [], [note])
    assert (await office.brief("Is there a pension for staff?", docs=documents)).notes == [note]
    assert (await office.brief("Can I return a tent?", docs=documents)).notes == []


async def test_a_small_room_gets_the_part_of_a_passage_that_answers(office):
    office.room = 400
    filler = "Nothing of note is here. " * 40
    output = await office.brief(
        "gate code", docs=office.open({"a.md": f"{filler}The gate code is 7. {filler}"})
    )
    assert len(output.text) <= 400 and "The gate code is 7." in output.text


async def test_sources_link_through_the_url_template(office):
    files = {
        "a b/Q&A.md": "# Help\n## Lost & found?\nUmbrellas.",
        "t.pdf": (SAVED / "travel.pdf").read_bytes(),
    }
    documents = office.open(files, url="https://x.example/{stem}?file={path}&page={page}#{anchor}")
    urls = [(await office.brief(word, docs=documents)).sources[0].url for word in ("umbrella", "Oslo")]
    assert urls == [
        "https://x.example/a%20b/Q%26A?file=a%20b/Q%26A.md&page=1#lost--found",
        "https://x.example/t?file=t.pdf&page=2",
    ]


@pytest.mark.parametrize("options", [{"url": "https://x/{file}"}, {"url": "javascript:{path}"}, {"ur": "x"}])
async def test_bad_settings_are_named(office, options):
    with pytest.raises(ConfigError, match=f"resources.docs: {next(iter(options))}: "):
        office.open(**options)


async def test_source_is_offered_only_with_several_folders_and_may_be_left_out(office):
    held = {
        "docs": office.open(HANDBOOK),
        "wiki": office.open({"t.md": "Pitch a tent on flat ground."}, "wiki"),
    }
    assert list((await office.tools(docs=held["docs"]))["search"].parameters["properties"]) == ["query"]
    assert (await office.tools(**held))["search"].parameters["properties"]["source"]["enum"] == [
        "docs",
        "wiki",
    ]
    query = {"query": "pitch a tent on the ground"}
    assert (await office.call("search", query, **held)).sources == [Source("t.md")]
    assert (await office.call("search", query | {"source": "docs"}, **held)).sources[0].title == "refunds.md"
    with pytest.raises(ToolError, match="source is one of: docs, wiki"):
        await office.call("search", query | {"source": "payroll"}, **held)


async def test_one_missing_folder_does_not_stop_the_others(office):
    output = await office.brief("tent", docs=office.open(HANDBOOK), wiki=office.open(folder="wiki"))
    assert output.sources and "wiki cannot be read" in output.notes[0]


async def test_reading_around_a_hit(office):
    documents = office.open({"long.md": LONG})
    output = await office.call("read_around", {"passage": "[long.md#11] Part 10"}, docs=documents)
    assert [source.location for source in output.sources] == [f"Part {n}" for n in range(9, 14)]
    for label in ("long.md#999", "../long.md#1", "long.md"):
        with pytest.raises(ToolError, match="no such passage"):
            await office.call("read_around", {"passage": label}, docs=documents)


async def test_a_short_upload_goes_whole_beside_the_folders_passages(office):
    await office.upload("travel.docx", (SAVED / "travel.docx").read_bytes())
    await office.upload("orders.csv", "tent,1", "text/csv")
    output = await office.brief("Can I return a tent?", docs=office.open(HANDBOOK))
    assert output.sources[:2] == [Source("travel.docx"), Source("refunds.md", "Window")]
    assert "€42" in output.text and "Norway | Bergen | 150" in output.text and "orders" not in output.text


async def test_a_long_upload_is_searched_in_its_thread_and_nowhere_else(office):
    held = {"uploads": Uploads.from_config("uploads", {}, office.host)}
    await office.upload("terms.md", LONG)
    assert (await office.brief("clause042x", **held)).sources[0] == Source("terms.md", "Part 42")
    assert (await office.brief("Sum it up", **held)).sources[0] == Source("terms.md", "Part 0")
    office.thread = MemoryConversation()
    assert await office.brief("clause042x", **held) is None and await office.tools(**held) == {}
    await office.upload("terms.md", "Other terms.")
    assert (await office.call("search", {"query": "clause042x"}, **held)).text == NOTHING
    assert [folder.name for folder in office.host.cache.iterdir()] == ["private"]


async def test_later_uploads_are_added_even_under_one_name_and_a_locked_one_is_named(office):
    held = {"docs": office.open({})}
    await office.upload("notes.txt", "The first plan.")
    await office.brief("plan", **held)
    await office.upload("notes.txt", "The second plan.")
    await office.upload("pay.pdf", (SAVED / "locked.pdf").read_bytes())
    output = await office.brief("plan", **held)
    assert {source.title for source in output.sources} == {"notes.txt", "notes (2).txt"}
    assert output.notes == ["pay.pdf was not read: it is locked with a password."]


async def test_an_upload_is_read_once_across_restarts_and_again_when_its_cache_goes(office, were_read):
    await office.upload("terms.md", LONG)
    private = office.host.private(office.thread.key("thread"))
    office.write({})
    outputs = await asyncio.gather(*(office.brief("clause042x", docs=office.open()) for _ in range(3)))
    assert [output.sources[0] for output in outputs] == [Source("terms.md", "Part 42")] * 3
    assert were_read == ["terms.md"]
    assert {path.name for path in private.glob("*/*")} <= {"index", "lock"}
    shutil.rmtree(private)
    await office.upload("more.md", "Other terms.")
    assert Source("terms.md", "Part 42") in (await office.brief("clause042x", docs=office.opened[0])).sources


async def test_an_upload_that_has_expired_is_named(office, monkeypatch):
    await office.upload("terms.md", "Terms.")
    monkeypatch.setattr(office.thread, "read_file", MemoryConversation().read_file)
    output = await office.brief("terms", docs=office.open({}))
    assert output.notes == ["terms.md was not read: it has expired."]


async def test_a_cache_that_cannot_be_written_is_named_only_to_the_operator(office):
    await office.upload("terms.md", "Terms.")
    office.host.cache.write_text("")
    with pytest.raises(ToolError, match="cannot be written; see the log") as raised:
        await office.brief("terms", uploads=Uploads.from_config("uploads", {}, office.host))
    assert str(office.base) not in str(raised.value) and str(office.base) in office.told[0]


async def test_a_figure_that_no_passage_holds_is_flagged(office):
    context = await office.context()
    context.report.apply(Route([Task("researcher", "")]))
    context.report.apply(Briefing("researcher", [await office.brief("tent", docs=office.open(HANDBOOK))]))
    assert await Documents.review("You have 45 days.", context) == []
    [note] = await Documents.review("You have 145 days.", context)
    assert "145" in note


@pytest.mark.parametrize("label", ["[[Draft] C# plan.md#2] Part 1", "[Draft] C# plan.md#2"])
async def test_reading_around_a_file_with_brackets_in_its_name(office, label):
    output = await office.call(
        "read_around", {"passage": label}, docs=office.open({"[Draft] C# plan.md": LONG})
    )
    assert output.sources[0] == Source("[Draft] C# plan.md", "Part 0")


async def test_a_long_task_does_not_crowd_out_the_persons_own_words(office):
    output = await office.brief("Look this up. " * 400, "Is express quick?", docs=office.open(HANDBOOK))
    assert output.sources == [Source("shipping.md", "Prices and times")]
