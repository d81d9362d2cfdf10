"""Serve a store's incidents, without watching any camera."""

from betimes.cli import options
from betimes.cli.serving import print_words, run_until_stopped
from betimes.service.setup import ServiceSetup
from betimes.service.storage.store import Store
from betimes.service.watch import Service


def command(
    target: options.Stored,
    model: options.ModelFile = None,
    store: options.StoreFolder = None,
    port: options.Port = None,
) -> None:
    setup = ServiceSetup(target, store, model)
    Store.existing(setup.store_folder)
    run_until_stopped(Service(setup, print_words, watches=False), port)
