"""Spread the pieces of an index over a cluster. Every node must see the recordings and the index's folder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import ray

from betimes.archive.indexing import Done, Piece, index_piece
from betimes.core.errors import BetimesError
from betimes.perception.factory import Perception

_RETRIES = 3


def on_cluster(pieces: Sequence[Piece]) -> Iterator[Done]:
    task = ray.remote(_index).options(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")
    running = [task.remote(piece) for piece in pieces]
    while running:
        done, running = ray.wait(running)
        try:
            yield ray.get(done[0])
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or type(error).__name__
            raise BetimesError(f"on a node: {cause}; run the same command again to go on") from None


def _index(piece: Piece) -> Done:
    if not piece.folder.is_dir():
        raise BetimesError(f"{piece.folder} is missing; every node must see the index at the same path")
    wanted = piece.perception
    own = Perception.find(
        wanted.name, wanted.detects_objects, wanted.needs | {"looks"} if wanted.appearance else wanted.needs
    )
    return index_piece(piece._replace(perception=replace(own, needs=wanted.needs)))
