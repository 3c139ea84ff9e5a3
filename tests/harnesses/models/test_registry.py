import subprocess
import sys

import genai_prices
import pytest

from harnesses.errors import ConfigError
from harnesses.events import Usage
from harnesses.models import Models
from harnesses.models.providers import PRESETS


@pytest.fixture
def bare(monkeypatch):
    """An environment with no key. These tests name hosted providers, and call none."""
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")
    return monkeypatch.setenv


def found(model):
    return model.provider, model.name


def test_the_default_is_local_until_there_is_a_key(bare):
    bare("OPENAI_API_KEY", "")
    local = Models().get()
    assert (*found(local), local.window, local.prompt_tokens) == ("local", "SmolLM3-3B", 4096, 800)
    bare("OPENAI_API_KEY", "key\n")
    assert found(Models().get()) == ("openai", "gpt-5-mini")


@pytest.mark.parametrize("provider", ["xai", "anthropic", "gemini", "openrouter"])
def test_a_preset_needs_only_its_key(bare, provider):
    with pytest.raises(ConfigError, match=f"set {provider.upper()}_API_KEY"):
        Models().get(f"{provider}/a/b")
    bare(PRESETS[provider]["key_variable"], "key")
    assert found(Models().get(f"{provider}/a/b")) == (provider, "a/b")


def test_a_gateway_gets_names_with_a_slash_whole():
    for name in ("meta-llama/Llama-4", "anthropic/claude-sonnet-4.5"):
        assert found(Models().get(name)) == ("openai", name)


@pytest.mark.parametrize(
    ("name", "variables", "cure"),
    [
        ("gpt-5", {}, "set OPENAI_API_KEY"),
        ("antropic/claude", {"OPENAI_API_KEY": "key"}, "unknown provider. Use one of anthropic"),
        ("gpt-5", {"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL: write a whole address"),
        ("gpt-5", {"OPENAI_API_KEY": "“key”"}, "OPENAI_API_KEY: holds a character"),
        ("local:missing.gguf", {}, "missing.gguf is not there"),
        ("local/other", {}, "no model local/other"),
        ("ollama/", {}, "Add the model's name"),
    ],
)
def test_a_wrong_setting_names_its_cure(bare, name, variables, cure):
    for variable, value in variables.items():
        bare(variable, value)
    with pytest.raises(ConfigError, match=cure):
        Models(name).get()


@pytest.mark.parametrize(
    "name",
    [
        "local:model.gguf",
        "local",
        "local/SmolLM3-3B",
        "http://host/v1",
        "openai/http://host",
        "/models/x",
        "../x",
        "openai/../x",
        "nobody/m",
        "ollama/m",
        "xai/grok-4",
        "",
        "gpt-5\n",
        " local",
        "m" * 300,
    ],
)
def test_an_admin_cannot_name(name, open_models, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "for some other program")
    with pytest.raises(ConfigError):
        open_models().check(name)


def test_an_admin_can_name_models_of_providers_in_use(open_models):
    models = open_models("local", ollama={})
    for name in ("gpt-5", "openai/meta-llama/Llama-4", "ollama/qwen3:8b", "local"):
        models.check(name)
    assert found(models.get("ollama/qwen3:8b")) == ("ollama", "qwen3:8b")


def test_only_the_operators_path_is_opened_and_teams_call_it_local(tmp_path):
    for name in ("ours.gguf", "other.gguf"):
        (tmp_path / name).touch()
    models = Models("local:ours.gguf", base=tmp_path)
    assert found(models.get()) == found(models.get("local")) == found(models.get("local/ours"))
    with pytest.raises(ConfigError, match="Only threadcrew"):
        models.get("local:other.gguf")
    with pytest.raises(ConfigError, match="Only threadcrew"):
        models.check("local:ours.gguf")


@pytest.mark.parametrize(
    ("name", "listed"),
    [
        ("openai/gpt-5-mini", "openai"),
        ("anthropic/claude-sonnet-4-5", "anthropic"),
        ("gemini/gemini-2.5-pro", "google"),
        ("xai/grok-4", "x-ai"),
        ("openrouter/openai/gpt-4o", "openrouter"),
        ("mine/deepseek-chat", "deepseek"),
    ],
)
async def test_cost_is_what_the_price_library_says(open_models, name, listed):
    providers = {name: {"api_key": "key"} for name in ("anthropic", "gemini", "xai", "openrouter")}
    model = open_models(**providers, mine={"base_url": "https://api.deepseek.com"}).get(name)
    for prompt, cached, output in ((1840, 1024, 212), (300_000, 7, 9000)):
        counts = genai_prices.Usage(input_tokens=prompt, cache_read_tokens=cached, output_tokens=output)
        expected = genai_prices.calc_price(counts, model.name, provider_id=listed).total_price
        assert await model.cost(Usage(prompt, cached, output)) == pytest.approx(float(expected))


async def test_an_unknown_price_stays_unknown_until_the_operator_gives_one(open_models):
    models = open_models(ollama={"models": {"paid": {"price": {"input": 1, "output": 4}}}})
    assert not await models.get("ollama/gpt-5-mini").priced()
    assert not await models.get("unheard-of").priced()
    assert await models.get("local").priced()
    assert await models.get("ollama/paid").cost(Usage(1000, 500, 100)) == 0.0014


def test_naming_a_model_imports_nothing_heavy():
    code = "import sys, harnesses.models as m; m.Models().get(); m.Models().get('local'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "genai_prices", "xllamacpp", "huggingface_hub"} & set(loaded.split())
