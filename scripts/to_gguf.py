"""Converts a SmolLM2 or SmolVLM folder (bfloat16 safetensors) to 8-bit GGUF, without torch.

Usage: python to_gguf.py FOLDER FILE. Needs the `gguf` package; local_models.py runs it for you.
SmolVLM's image encoder goes beside FILE, with the suffix .mmproj.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

Json = dict[str, Any]
ENCODER = ("model.vision_model.", "model.connector.")


def read_json(path: Path) -> Json:
    return dict(json.loads(path.read_bytes()))


def describe_model(writer: Any, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def describe_encoder(writer: Any, config: Json, preprocessor: Json) -> None:
    vision = config["vision_config"]
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_block_count(vision["num_hidden_layers"])
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(vision["intermediate_size"])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_image_mean(preprocessor["image_mean"])
    writer.add_vision_image_std(preprocessor["image_std"])
    # With no preprocessor size, an image is one tile. The makers' 2,048 pixels would make it up to 17.
    writer.add_vision_image_size(vision["image_size"])


def describe_tokenizer(writer: Any, folder: Path) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    settings = read_json(folder / "tokenizer_config.json")
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.get)
    writer.add_chat_template(settings["chat_template"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    kinds = [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    writer.add_token_types([int(kind) for kind in kinds])
    writer.add_bos_token_id(ids["<|im_start|>"])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)


def read_tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Each tensor as float32. numpy has no bfloat16, which is the upper half of a float32."""
    raw = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(bytes(raw[:8]), "little")
    index = json.loads(bytes(raw[8:start]))
    index.pop("__metadata__", None)
    for name, entry in index.items():
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{path}: {name} is {entry['dtype']}; only bfloat16 weights can be converted")
        halves = raw[start:][slice(*entry["data_offsets"])].view("<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def write(writer: Any, names: Any, tensors: Iterable[tuple[str, Any]]) -> None:
    for name, tensor in tensors:
        # llama.cpp adds position embeddings as they are, so it cannot take them quantized.
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 and "position" not in name else None
        data = tensor if kind is None else gguf.quantize(tensor, kind)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def text_tensors(path: Path, config: Json) -> Iterator[tuple[str, Any]]:
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in read_tensors(path):
        if name.startswith(ENCODER):
            continue
        if heads := rotated.get(name.split(".")[-2]):  # llama.cpp interleaves the two rotary halves
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        yield name.replace("text_model.", ""), tensor


def convert(folder: Path, target: Path) -> None:
    weights = folder / "model.safetensors"
    config = read_json(folder / "config.json")
    text = config.get("text_config", config)
    writer = gguf.GGUFWriter(target, "llama")
    describe_model(writer, text)
    describe_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, text["num_hidden_layers"])
    write(writer, names, text_tensors(weights, text))
    if vision := config.get("vision_config"):
        writer = gguf.GGUFWriter(target.with_suffix(".mmproj"), "clip")
        describe_encoder(writer, config, read_json(folder / "preprocessor_config.json"))
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
        write(writer, names, (pair for pair in read_tensors(weights) if pair[0].startswith(ENCODER)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    convert(arguments.folder, arguments.file)
