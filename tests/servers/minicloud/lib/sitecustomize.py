"""Loaded by Python at the start of every minicloud process."""

# OpenStack is only in minicloud's own virtualenv, and has no type annotations.
# mypy: disable-error-code="import-not-found, import-untyped, misc, untyped-decorator"

import os
from typing import Any

import wrapt


@wrapt.when_imported("oslo_utils.netutils")
def stay_on_loopback(netutils: Any) -> None:
    # Nova, Neutron and Cinder work out the default of my_ip on import, even
    # when it is configured, by pointing a UDP socket at an outside address.
    netutils.get_my_ipv4 = lambda: "127.0.0.1"
    netutils.get_my_ipv6 = lambda: "::1"


@wrapt.when_imported("nova.virt")
def find_fake_hypervisor(virt: Any) -> None:
    # Nova looks for compute drivers only inside this package.
    virt.__path__.append(os.path.dirname(__file__))
