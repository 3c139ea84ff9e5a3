"""A real model that is small enough for tests: SmolLM2-135M. It chats, but makes no tool calls."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from tests.support import need

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


@cache
def small_model_folder():
    """Its safetensors, 270 MB, downloaded once into Hugging Face's cache."""
    need(find_spec("xllamacpp"), "the `local` extra")
    import httpx2
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(REPOSITORY, allow_patterns=["*.json", "model.safetensors"]))
    except (OSError, httpx2.HTTPError) as error:
        return need(None, f"{REPOSITORY} from Hugging Face ({error})")


def small_model():
    """A GGUF file for `local:PATH`, converted once into the user's cache."""
    from harnesses.models.local.weights import prepare

    return prepare(small_model_folder(), lambda line: None)
