"""Designate's worker, in a world where every DNS server is up to date at once.

No DNS packet leaves it, whichever masters a secondary zone names.
"""

from typing import Any

import dns.message
import dns.rrset
import dns.zone
from designate import context, dnsutils, storage
from designate.cmd import worker


def soa(serial: int) -> str:
    return f"ns.minicloud.test. root.minicloud.test. {serial} 3600 600 86400 3600"


def soa_query(zone_name: str, *args: Any, **kwargs: Any) -> Any:
    reply = dns.message.make_response(dns.message.make_query(zone_name, "SOA"))
    admin = context.DesignateContext.get_admin_context(all_tenants=True)
    for zone in storage.get_storage().find_zones(admin, {"name": zone_name}):
        if zone.action != "DELETE":
            record = dns.rrset.from_text(zone_name, 3600, "IN", "SOA", soa(zone.serial))
            reply.answer.append(record)
    return reply


def transfer(zone_name: str, *args: Any, **kwargs: Any) -> Any:
    text = f"@ 3600 IN SOA {soa(2)}\n@ 3600 IN NS ns.minicloud.test.\n"
    return dns.zone.from_text(text, zone_name, relativize=False)


if __name__ == "__main__":
    dnsutils.notify = lambda *args, **kwargs: None
    dnsutils.soa_query = soa_query
    dnsutils.do_axfr = transfer
    worker.main()
