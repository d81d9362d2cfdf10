"""Print the console's address, with its token."""

from betimes.cli import options
from betimes.cli.terminal import say
from betimes.core.errors import BetimesError
from betimes.service.setup import ServiceSetup
from betimes.service.storage.store import Store
from betimes.service.storage.token import ADDRESS_NOTE, token_of


def command(
    target: options.Stored, model: options.ModelFile = None, store: options.StoreFolder = None
) -> None:
    setup = ServiceSetup(target, store, model)
    local = Store.existing(setup.store_folder).note(ADDRESS_NOTE)
    addresses = [address for address in (local, setup.site.console.url) if address]
    if not addresses:
        raise BetimesError("this store has not been served yet; run `betimes watch` or `betimes console`")
    for address in addresses:
        say(f"{address}#token={token_of(setup.store_folder)}")
