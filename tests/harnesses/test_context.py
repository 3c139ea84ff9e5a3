"""What reaches a model's window, and what gives way when it is full."""

import base64
import io
import re

import pytest
from PIL import Image

from harnesses import HarnessError, Turn
from harnesses.conversation import Exchange, MemoryConversation
from harnesses.images import to_data_url
from tests.support.engine import TWO, last, take
from tests.support.model import call, calls, fail, say, text_of, tool_names

ONE = {"a": {"tools": ["t"]}}


def after(count, question="Go", answer="Yes."):
    conversation = MemoryConversation()
    conversation.exchanges = [Exchange(f"q{n:04}", answer) for n in range(count)]
    return Turn(question, conversation=conversation)


def cuts(report):
    return [cut.what for cut in report.cuts]


async def test_a_long_thread_costs_what_a_short_one_does(model):
    model.script(say("Hi.", times=2))
    for count in (20, 1000):
        report = await take(TWO, after(count, answer="x" * 2000))
    short, long = map(text_of, model.requests)
    assert len(short) == len(long) and "q0999" in long
    assert len(model.requests[1]["messages"][2]["content"]) == 1500
    assert cuts(report) == ["earlier messages shortened"]


async def test_history_gives_way_first(model):
    model.script(say("Hi."))
    report = await take({"a": {}}, after(20, task := "word " * 1200, "x " * 500), window=4000)
    assert last(model.requests[0]) == task
    assert "q0019" in text_of(model.requests[0]) and "q0000" not in text_of(model.requests[0])
    assert cuts(report) == ["earlier turns left out"]


async def test_then_the_longest_handoff_shrinks(model):
    model.script(
        calls(("analyst", {"task": "x"}), ("writer", {"task": "y", "after": ["analyst"]})),
        say("Short."),
        say("long " * 3000),
        say("Done."),
    )
    report = await take(TWO, after(1, "The question"), window=3000, prime={"handoff_limit": 20_000})
    *_, question, _, short, long = model.requests[-1]["messages"]
    assert (question["content"], short["content"]) == ("The question", "Short.")
    assert 3000 < len(long["content"]) < 9000
    assert cuts(report) == ["earlier turns left out", "writer's answer shortened"]


async def test_a_task_is_refused_rather_than_cut(model):
    report = await take(TWO, "word " * 9000, window=4000)
    assert (report.status, report.code) == ("failed", "context_overflow") and "attach it" in report.error


async def test_trimming_leaves_no_orphan_tool_message(model):
    def look(text: str):
        return "seen " * 100

    pair = [("look", {"text": "word " * 300})] * 2
    model.script(calls(*pair, times=6), say("Done."))  # the provider refuses a call or a result alone
    report = await take(ONE, "The task", resources={"t": look}, window=3000)
    assert report.text == "Done." and "earlier steps left out" in cuts(report)
    assert model.requests[-1]["messages"][1]["content"] == "The task"


async def test_a_window_smaller_than_was_thought_is_fitted_and_tried_again(model):
    model.script(fail(400, "This model's maximum context length is 4096 tokens"), say("Hi."))
    report = await take(TWO, after(20, answer="x " * 700))
    assert report.text == "Hi." and len(text_of(model.requests[1])) < 12_000


async def test_a_large_result_is_previewed_and_can_be_read_to_its_end(model):
    whole = "".join(f"é{n} " for n in range(3500))

    def look():
        return whole

    model.script(
        call("look"),
        *(
            call("read_output", {"name": "output-0-0", "offset": n}, when=f"offset={n}")
            for n in (8000, 16000)
        ),
        say("Read.", when="[The end.]"),
    )
    report = await take(ONE, resources={"t": look})
    pages = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert "".join(re.sub(r"\n\[.*", "", page) for page in pages) == whole
    assert (tool_names(model.requests[0]), report.artifacts) == (["look"], [])


def picture(size=(8, 4), format="PNG", mode="RGB", color="red", **options):
    Image.new(mode, size, color).save(out := io.BytesIO(), format, **options)
    return out.getvalue()


def decoded(data):
    return Image.open(io.BytesIO(base64.b64decode(to_data_url("x", data).partition(",")[2])))


def pictures_in(body):
    return str(body).count("data:image/")


async def test_images_reach_prime_alone_and_only_in_their_turn(model):
    model.script(call("a", {"task": "It is red."}), say("Ok."), say("Red."), say("Still red."))
    images = [("bad.png", b"text"), *[(f"{n}.png", picture()) for n in range(4)]]
    report = await take({"a": {}}, turn := Turn("Colour?", images=images))
    await take({"a": {}}, Turn("Sure?", conversation=turn.conversation))
    assert list(map(pictures_in, model.requests)) == [3, 0, 3, 0]
    assert sorted(note.split(" was not read")[0] for note in report.notes) == ["3.png", "bad.png"]


async def test_a_model_that_cannot_see_says_so_and_the_question_is_still_answered(model):
    model.script(fail(400, "image input is not supported"), say("I cannot see it.", when="could not be read"))
    report = await take(TWO, Turn("Colour?", images=[("a.png", picture())]))
    assert report.text == "I cannot see it." and pictures_in(model.requests[1]) == 0
    assert report.notes == ["a.png could not be read: gpt-5-mini cannot see images."]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_an_image_is_turned_upright_bounded_and_stripped(format):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Secret camera"})
    image = decoded(picture((3136, 100), format, exif=exif))
    assert image.size == (50, 1568) and not image.getexif() and "exif" not in image.info


def test_unusual_images_keep_their_colours():
    assert decoded(picture(mode="I;16", color=128 * 257)).getpixel((0, 0)) == (128, 128, 128)
    assert decoded(picture(format="GIF")).getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: picture((200, 200), "JPEG")[:700], "not a whole"),
        (lambda: picture(format="BMP"), "not a whole"),
        (lambda: picture() + bytes(5 << 20), "5 MB"),
        (lambda: picture((8000, 8000), mode="1", color=0), "50 million pixels"),
    ],
)
def test_a_bad_image_is_refused_with_its_cause(data, cause):
    with pytest.raises(HarnessError, match=f"x.png was not read: .*{cause}"):
        to_data_url("x.png", data())
