"""`betimes weights` fetches the networks' weights beforehand."""

from collections.abc import Sequence

from betimes.cli.terminal import complain, say
from betimes.core.errors import BetimesError
from betimes.perception.models import weights


def run_weights(names: Sequence[str]) -> int:
    """Fetch the named networks, or all of them, and return the exit status."""
    if unknown := [name for name in names if name not in weights.NETWORKS]:
        raise BetimesError(f"no network is called {unknown[0]!r}; choose from {', '.join(weights.NETWORKS)}")
    status = 0
    for name in names or weights.NETWORKS:
        try:
            for file in weights.NETWORKS[name]:
                say(f"{name}: {weights.locate(file)}")
        except weights.WeightsUnavailable as error:
            complain(error)
            status = 1
    return status
