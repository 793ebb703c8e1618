"""OpenClaw, and Fased, which descends from it."""

from functools import partial

from memory_doctor.examine.examination import Examination
from memory_doctor.examine.host import Host
from memory_doctor.hosts.openclaw import installs, roster
from memory_doctor.hosts.openclaw.releases import FASED, OPENCLAW, Product


def _examine(exam: Examination) -> None:
    from memory_doctor.hosts.openclaw.examine import examine

    examine(exam)


def _host(product: Product) -> Host:
    return Host(
        product.kind,
        recognises=partial(installs.recognises, product),
        at_path=partial(roster.at_path, product),
        examine=_examine,
        discover=partial(roster.discover, product),
        looks_in=partial(installs.looks_in, product),
    )


HOST = _host(OPENCLAW)
FASED_HOST = _host(FASED)
