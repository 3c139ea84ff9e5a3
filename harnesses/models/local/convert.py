"""Turn a folder of SmolLM2 or SmolLM3 safetensors into one quantised GGUF file, without torch."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from harnesses.errors import ConfigError

# By `model_type` and size of vocabulary: llama.cpp's architecture, and its way of splitting text.
FAMILIES = {
    ("llama", 49152): (gguf.MODEL_ARCH.LLAMA, "smollm"),
    ("smollm3", 128256): (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}
NARROW = 2048
"""A model with a hidden size below this loses too much at 4 bits, so it gets 8."""
ROWS_AT_ONCE = 256
Kind = gguf.GGMLQuantizationType


def convert(folder: Path, target: Path, advance: Callable[[int], None]) -> None:
    """`advance` is told how many more bytes of the weights were read."""
    config = _read(folder / "config.json")
    family = FAMILIES.get((config.get("model_type"), config.get("vocab_size")))
    if not family or not any(folder.glob("*.safetensors")):
        raise _unsupported(folder)
    architecture, splitting = family
    kind = Kind.Q8_0 if config["hidden_size"] < NARROW else Kind.Q4_0
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind.name}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_shape(writer, config)
    _add_tokenizer(writer, folder, config, splitting)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, weights in _tensors(folder):
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp interleaves the rotary halves
            heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
            weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        if not (new_name := names.get_name(name, try_suffixes=(".weight",))):
            raise _unsupported(folder)
        _add_tensor(writer, new_name, weights, Kind.Q8_0 if "embd" in new_name else kind)
        advance(weights.nbytes)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _unsupported(folder: Path) -> ConfigError:
    return ConfigError(
        f"{folder.name} is not a whole SmolLM2 or SmolLM3 model in BF16. For any other model, name a GGUF file."
    )


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise _unsupported(file.parent) from error


def _add_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_freq_base(float(config.get("rope_parameters", config)["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Any, splitting: str) -> None:
    tokenizer, settings = _read(folder / "tokenizer.json"), _read(folder / "tokenizer_config.json")
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    types = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], types[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_eos_token_id(tokens.index(settings["eos_token"]))
    writer.add_add_bos_token(False)
    if config.get("bos_token_id") is not None:
        writer.add_bos_token_id(config["bos_token_id"])
    template = folder / "chat_template.jinja"
    writer.add_chat_template(
        template.read_text(encoding="utf-8") if template.exists() else settings.get("chat_template")
    )


def _tensors(folder: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    """A safetensors file is the length of a JSON header, the header, then the data."""
    for file in sorted(folder.glob("*.safetensors")):
        raw = np.memmap(file, np.uint8, "r")
        start = 8 + int.from_bytes(bytes(raw[:8]), "little")
        if start > len(raw):
            raise _unsupported(folder)
        header = json.loads(bytes(raw[8:start]))
        header.pop("__metadata__", None)
        for name, tensor in header.items():
            low, high = (start + offset for offset in tensor["data_offsets"])
            if tensor["dtype"] != "BF16" or high > len(raw):
                raise _unsupported(folder)
            yield name, np.asarray(raw[low:high]).view(np.uint16).reshape(tensor["shape"])


def _add_tensor(writer: gguf.GGUFWriter, name: str, weights: NDArray[np.uint16], kind: Kind) -> None:
    if weights.ndim == 1:
        writer.add_tensor(name, _widen(weights))
    else:
        starts = range(0, len(weights), ROWS_AT_ONCE)
        blocks = [gguf.quantize(_widen(weights[row : row + ROWS_AT_ONCE]), kind) for row in starts]
        writer.add_tensor(name, np.concatenate(blocks), raw_dtype=kind)


def _widen(weights: NDArray[np.uint16]) -> NDArray[np.float32]:
    """BF16 is the upper half of a float32."""
    return (weights.astype(np.uint32) << 16).view(np.float32)
