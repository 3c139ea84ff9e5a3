import pytest

from harnesses.models import Models, Provider


@pytest.fixture
async def open_models():
    opened = []

    def open_(default=None, /, *, progress=None, **providers):
        declared = {name: Provider(**fields) for name, fields in providers.items()}
        opened.append(Models(default, declared, progress=progress))
        return opened[-1]

    yield open_
    for models in opened:
        await models.close()


@pytest.fixture
def connect(model, open_models):
    """A Model in front of the scripted server, with these settings for its provider."""
    return lambda name="gpt-5-mini", **settings: open_models(name, openai=settings).get()
