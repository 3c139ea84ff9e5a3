"""The workspace, what can be read from it, and what is sent from it."""

import asyncio
import io
import shutil
import zipfile
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from harnesses.conversation import describe_file
from harnesses.errors import ConfigError, ToolError
from harnesses.rows import Result, pack
from harnesses.tools.sandbox.inputs import upload_names
from harnesses.tools.sandbox.inside.watch import Printed
from tests.support.sandbox import Thread, catalog_in

PNG = r"printf '\x89PNG\r\n\x1a\n'"


async def test_python_prints_its_last_value_and_flushes_files_left_open(thread):
    assert await thread.python("f = open('a', 'w'); f.write('hi')\nprint('é')\n6 * 7") == (
        "é\n42\n\nSaved in /workspace, and not sent: a"
    )
    assert await thread.shell("cat a") == "hi"


async def test_a_failure_gives_the_output_and_keeps_the_workspace(thread):
    with pytest.raises(ToolError, match=r"exit code 3\.\nso far"):
        await thread.shell("echo so far | tee a; exit 3")
    with pytest.raises(ToolError, match="EOFError"):
        await thread.python("input()")
    assert await thread.shell("cat a") == "so far"


async def test_the_workspace_outlasts_the_program_and_its_cache(thread, tmp_path):
    await thread.shell("mkdir -p d/empty; echo 'echo ran' > d/é; chmod 500 d/é; ln -s d/é link; touch gone")
    await thread.shell("rm gone; chmod 0 d")
    async with catalog_in(tmp_path / "elsewhere") as restarted:
        later = Thread(restarted, "shell", conversation=thread.conversation)
        assert await later.shell("./link; ls . d; echo new > other") == "ran\n.:\nd\nlink\n\nd:\nempty\né"
    assert await thread.shell("cat other") == "new"


async def test_a_call_that_changes_nothing_stores_nothing(thread):
    await thread.shell("echo 1 > a")
    await thread.shell("cat a")
    assert await thread.conversation.state_version("thread", "workspace") == 1


async def test_a_forgotten_thread_keeps_nothing_in_a_live_sandbox(thread):
    await thread.upload("a.txt", b"private")
    await thread.shell("cp /uploads/a.txt /tmp")
    host = thread.catalog.host
    shutil.rmtree(host.private(thread.conversation.key("thread")))
    assert not list(host.cache.rglob("a.txt"))
    assert await thread.shell("ls /tmp; echo end") == "end"


async def test_calls_side_by_side_lose_no_update(thread):
    await asyncio.gather(*(thread.shell(f"echo {n} >> log") for n in range(5)))
    assert await thread.shell("sort log | xargs") == "0 1 2 3 4"


async def test_idle_sandboxes_are_few_and_their_threads_lose_nothing(catalog, monkeypatch):
    monkeypatch.setattr("harnesses.tools.sandbox.pool.KEPT", 1)
    first, second = Thread(catalog, "shell"), Thread(catalog, "shell")
    await first.shell("touch kept /tmp/passing")
    await second.shell("true")
    assert await first.shell("ls . /tmp") == ".:\nkept\n\n/tmp:"


async def test_uploads_and_skills_are_read_only(thread, tmp_path):
    (skill := tmp_path / "report").mkdir()
    (skill / "SKILL.md").write_text("steps")
    (skill / ".env").write_text("canary")
    (tmp_path / "outside").write_text("canary")
    (skill / "link").symlink_to(tmp_path / "outside")
    thread.skills = {"report": skill}
    await thread.upload("a.csv", b"old ")
    await thread.upload("a.csv", b"new ")
    assert (
        await thread.shell("cat /uploads/a.csv /uploads/a-earlier-1.csv /skills/report/SKILL.md")
        == "new old steps"
    )
    assert "canary" not in await thread.shell("cat /skills/report/{.env,link}; true")
    assert "/uploads/a.csv (4 bytes)" in (await thread.brief()).text
    for path in ("/uploads/a.csv", "/skills/report/SKILL.md"):
        with pytest.raises(ToolError, match="Read-only"):
            await thread.call("write_file", path=path, text="x")
    thread.skills = {}
    assert await thread.shell("ls /skills; echo end") == "end"


@given(st.lists(st.text(max_size=300) | st.sampled_from(["..", "../a", "a", "a-earlier-1"]), max_size=6))
def test_every_upload_gets_a_plain_name_of_its_own(names):
    thread = Thread(None)
    thread.files = [describe_file(name, "", b"") for name in names]
    named = upload_names(thread.context)
    assert len(named) == len(names)
    assert all(name.strip(".") and "/" not in name and len(name.encode()) < 256 for name in named)


@given(st.lists(st.text("abc", max_size=30)), st.integers(1, 20))
def test_printed_output_keeps_its_start_and_its_end(pieces, half):
    printed, whole = Printed(2 * half), "".join(pieces)
    for piece in pieces:
        printed.add(piece.encode())
    cut = f"{whole[:half]}\n[{len(whole) - 2 * half:,} bytes left out]\n{whole[-half:]}"
    assert str(printed) == (whole if len(whole) <= 2 * half else cut)


async def test_only_plain_files_in_the_output_folder_are_sent(thread):
    await thread.shell(
        f"echo x > elsewhere.txt; cd /output; mkdir sub .git; {PNG} > chart.png; echo text > fake.png;"
        "echo a > sub/a.csv; echo x > .hidden; echo x > .git/x; mkfifo pipe;"
        "ln -s /workspace/elsewhere.txt link.txt; ln -s /workspace folder"
    )
    assert {file.name: file.type for file in thread.report.artifacts} == {
        "chart.png": "image/png",
        "fake.png": "application/octet-stream",
        "sub-a.csv": "text/csv",
    }


async def test_a_file_is_sent_once_as_it_last_stood_and_the_next_run_starts_empty(thread):
    await thread.shell("cd /output; echo 1 > a.txt; echo 1 > b.txt; echo 1 > draft.txt")
    await thread.shell("cd /output; echo 2 > a.txt; rm draft.txt")
    assert len(thread.report.artifacts) == 2
    assert await thread.sent() == {"b.txt": b"1\n", "a.txt": b"2\n"}
    thread.next_run()
    assert await thread.shell("ls /output; echo end") == "end"


async def test_too_many_or_too_large_images_are_left_out_with_a_note(thread):
    await thread.shell(
        f"cd /output; for n in 1 2 3 4 5; do {PNG} > $n.png; done; ({PNG}; head -c 5M /dev/zero) > big.png"
    )
    assert len(await thread.sent()) == 4
    assert "big.png was not sent. An image may be 5 MB at most." in thread.report.notes


async def test_many_files_go_in_one_archive(thread):
    await thread.shell("mkdir /output/src; for n in $(seq 20); do echo $n > /output/src/$n.py; done")
    [archive] = (await thread.sent()).values()
    assert zipfile.ZipFile(io.BytesIO(archive)).read("src/20.py") == b"20\n"


async def test_no_name_or_number_of_files_from_the_sandbox_is_trusted(thread):
    await thread.shell(rf"cd /output; d=$(printf %0200d 0); mkdir $d; echo x > $d/$d.txt; {PNG} > 'a\b.png'")
    assert sorted(await thread.sent()) == ["0" * 196 + ".txt", "a_b.png"]
    many = await thread.call(
        "shell", command=rf"cd /output; echo x > 'a\..\b'; for n in $(seq 300); do {PNG} > $n.png; done"
    )
    names = zipfile.ZipFile(io.BytesIO(await thread.conversation.read_file(many.files[-1].id))).namelist()
    assert (len(many.files), len(names)) == (9, 293) and "a_.._b" in names


async def test_the_file_tools_write_edit_page_and_list(thread):
    await thread.call("write_file", path="src/a.txt", text="".join(f"line {n}\r\n" for n in range(1, 1001)))
    await thread.call("edit_file", path="src/a.txt", old="line 1\nline 2\n", new="first\nsecond\n")
    with pytest.raises(ToolError, match="it is there 998 times"):
        await thread.call("edit_file", path="src/a.txt", old="line", new="x")
    lines, line = [], 1
    while line:
        page, _, more = (await thread.call("read_file", path="src/a.txt", line=line)).text.partition(
            "[more from line "
        )
        lines, line = lines + page.splitlines(), int(more.strip("]\n") or 0)
    assert lines == ["first", "second", *(f"line {n}" for n in range(3, 1001))]
    assert (await thread.call("read_file")).text == "src/\n"


async def test_a_stored_result_becomes_a_chart_without_passing_through_the_model(catalog):
    thread = Thread(catalog, "python")
    rows = [[f"{n:05}", Decimal("1.5")] for n in range(250)]
    thread.conversation.keep_result(Result("r", ["zip", "sales"], 250), pack(rows))
    assert 'load_result("last"), a DataFrame: 250 rows; zip, sales' in (await thread.brief()).text
    said = await thread.python(
        "import matplotlib.pyplot as plt\ndf = load_result()\nprint(df.zip[7], df.sales.sum())\n"
        "df.plot(); plt.savefig('/output/saved.png'); df.plot(title='$5 to $10, 50% #1 {'); plt.show()"
    )
    assert said.startswith("00007 375.0\n")
    sent = await thread.sent()
    assert list(sent) == ["saved.png", "figure-2.png"]
    assert Image.open(io.BytesIO(sent["saved.png"])).width > 400
    draw = "import numpy; numpy.random.rand()"
    assert await thread.python(draw) != await thread.python(draw)
    texts = "import matplotlib.cbook as c; [c.is_math_text(t) for t in ('$5 to $10', '$x^2$')]"
    assert await thread.python(texts) == "[False, True]"


async def test_a_wrong_limit_names_its_place(tmp_path):
    async with catalog_in(tmp_path, lab={"sandbox": {"second": 5}}) as catalog:
        with pytest.raises(ConfigError, match=r"resources\.lab: sandbox\.second: unknown field"):
            catalog["lab"]
