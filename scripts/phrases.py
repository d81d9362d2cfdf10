"""Rebuild the shipped vectors of the look's phrases: python -m scripts.phrases"""

import tomllib

import numpy as np
from tokenizers import Tokenizer

from betimes.perception.models import hub, siglip, siglip_graph

if __name__ == "__main__":
    tokenizer = Tokenizer.from_file(str(hub.hub_file("tokenizer.json"))).compile()
    graph = siglip_graph.text_half(hub.hub_file("model.safetensors"))
    network = siglip_graph.openvino.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def embedded(phrase: str) -> np.ndarray:
        ids = list(tokenizer.encode(phrase).ids)
        vector = network(np.array([ids + [1] * (siglip_graph.TOKENS - len(ids))], np.int32))[0][0]
        return (vector / np.linalg.norm(vector)).astype(np.float16)

    groups = tomllib.loads(siglip.PHRASES.with_suffix(".toml").read_text("utf-8"))
    vectors = {
        name: [
            embedded(phrase.replace("a person", who)) for phrase in phrases for who in ("a man", "a woman")
        ]
        for name, phrases in groups.items()
    }
    np.savez(siglip.PHRASES, **{name: np.unique(rows, axis=0) for name, rows in vectors.items()})
