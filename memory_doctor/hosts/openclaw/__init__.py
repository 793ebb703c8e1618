"""OpenClaw, and Fased, which descends from it."""

from functools import partial

from memory_doctor.core.host import Host, examine_of
from memory_doctor.hosts.openclaw import installs, roster
from memory_doctor.hosts.openclaw.releases import FASED, OPENCLAW, Product


def _host(product: Product) -> Host:
    return Host(
        product.kind,
        recognises=partial(installs.recognises, product),
        at_path=partial(roster.at_path, product),
        examine=examine_of(__name__),
        discover=partial(roster.discover, product),
        looks_in=partial(installs.looks_in, product),
        working_in=partial(roster.working_in, product),
    )


HOST = _host(OPENCLAW)
FASED_HOST = _host(FASED)
