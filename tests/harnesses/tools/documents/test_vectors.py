"""Hybrid search."""

import pytest

from harnesses.errors import ModelError

FILES = {"leave.md": "Staff get holiday.", "fees.md": "Shipping is free.", "parts.md": "Order AX9 first."}


def meaning(text):
    return [
        float(any(word in text for word in words)) for words in (("holiday", "vacation"), ("free",), (" ",))
    ]


def embedded(model):
    return [text for body in model.embedded for text in body["input"]]


async def test_meaning_and_words_both_count(office, model):
    model.embed = meaning
    documents = office.open(FILES, embeddings="small")
    assert await office.titles(documents, "my vacation") == ["leave.md"]
    assert (await office.titles(documents, "AX9"))[0] == "parts.md"


async def test_a_passage_is_embedded_once_and_one_that_is_gone_is_not_found(office, model):
    model.embed = meaning
    await (first := office.open(FILES, embeddings="small")).check()
    [file] = first.library.cache.glob("*.vectors")
    file.write_bytes(file.read_bytes() + b"torn")
    folder = office.write({"fees.md": "Shipping is free.\n# Trips\nBook a holiday."})
    await (second := office.open(embeddings="small")).check()
    assert sorted(text for text in embedded(model) if " " in text) == sorted(
        [*FILES.values(), "Trips\nBook a holiday."]
    )
    assert sorted(await office.titles(second, "my vacation")) == ["fees.md", "leave.md"]
    size = file.stat().st_size
    (folder / "fees.md").unlink()
    (folder / "parts.md").unlink()
    assert await office.titles(second, "my vacation") == ["leave.md"]
    assert file.stat().st_size == size / 4


async def test_words_alone_answer_when_the_model_fails(office, monkeypatch):
    async def refuse(self, texts):
        raise ModelError("No such model.")

    documents = office.open(FILES, embeddings="small")
    await documents.check()
    monkeypatch.setattr(type(office.host.models.get("small")), "embed", refuse)
    for each in (documents, office.open(embeddings="small")):
        assert await office.titles(each, "holidays") == ["leave.md"]
        with pytest.raises(ModelError, match="No such model"):
            await each.check()
    assert office.told == ["docs: searching by words alone, since embedding failed: No such model."] * 2
