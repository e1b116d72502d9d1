"""Sentence embeddings from all-MiniLM-L6-v2. Its six BERT layers run in numpy, to spare torch."""

import functools
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS = 6, 12
MOST_TOKENS = 128


class Embedder:
    def __init__(self, model: str) -> None:
        """`model` is a name on Hugging Face, or a folder that holds the two files."""
        tokenizer, weights = (
            str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)
            for name in ("tokenizer.json", "model.safetensors")
        )
        self.tokenizer = Tokenizer.from_file(tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MOST_TOKENS)
        self.weights = load_file(weights)
        self.embed = functools.lru_cache(4096)(self.compute)

    def linear(self, name: str, x: np.ndarray) -> np.ndarray:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def norm(self, name: str, x: np.ndarray) -> np.ndarray:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]

    def layer(self, name: str, x: np.ndarray) -> np.ndarray:
        query, key, value = (
            self.linear(f"{name}.attention.self.{part}", x)
            .reshape(len(x), HEADS, -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        scores = np.exp(scores - scores.max(-1, keepdims=True))
        seen = (scores / scores.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)
        x = x + self.linear(f"{name}.attention.output.dense", seen)
        x = self.norm(f"{name}.attention.output", x)
        wide = self.linear(f"{name}.intermediate.dense", x)
        wide *= 0.5 + 0.5 * np.tanh(0.79788456 * wide * (1 + 0.044715 * wide * wide))  # GELU
        return self.norm(f"{name}.output", x + self.linear(f"{name}.output.dense", wide))

    def compute(self, text: str) -> np.ndarray:
        """A unit vector, so that a dot product is a cosine."""
        ids = self.tokenizer.encode(text).ids
        x = self.weights["embeddings.word_embeddings.weight"][ids]
        x += self.weights["embeddings.position_embeddings.weight"][: len(ids)]
        x += self.weights["embeddings.token_type_embeddings.weight"][0]
        x = self.norm("embeddings", x)
        for number in range(LAYERS):
            x = self.layer(f"encoder.layer.{number}", x)
        mean = x.mean(0)
        return mean / np.linalg.norm(mean)
