"""SigLIP's text half turns words into a vector that can be compared with those of pictures."""

import string

import numpy as np
from tokenizers import Tokenizer

from betimes.core.errors import BetimesError
from betimes.core.types import Floats
from betimes.perception.models import hub, siglip_graph

_PADDING = 1


class TextEmbedder:
    """The embedder fetches and loads the network when it is made, which takes some seconds."""

    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(str(hub.hub_file("tokenizer.json"))).compile()
        graph = siglip_graph.text_half(hub.hub_file("model.safetensors"))
        self._network = siglip_graph.openvino.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def __call__(self, words: str) -> Floats:
        if not words.strip(string.whitespace + string.punctuation):
            raise BetimesError("give some words to search for")
        ids = list(self._tokenizer.encode(words).ids)
        if len(ids) > siglip_graph.TOKENS:
            raise BetimesError("those are too many words; the limit is about 50")
        vector = self._network(np.array([ids + [_PADDING] * (siglip_graph.TOKENS - len(ids))], np.int32))[0][
            0
        ]
        return vector / np.linalg.norm(vector)
