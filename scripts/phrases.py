"""Rebuild the shipped vectors of the look's phrases: python -m scripts.phrases"""

import tomllib

import numpy as np

from betimes.perception.models import siglip
from betimes.perception.models.siglip_text import TextEmbedder

if __name__ == "__main__":
    embedded = TextEmbedder()
    groups = tomllib.loads(siglip.PHRASES.with_suffix(".toml").read_text("utf-8"))
    vectors = {
        name: [
            embedded(phrase.replace("a person", who)).astype(np.float16)
            for phrase in phrases
            for who in ("a man", "a woman")
        ]
        for name, phrases in groups.items()
    }
    np.savez(siglip.PHRASES, **{name: np.unique(rows, axis=0) for name, rows in vectors.items()})
