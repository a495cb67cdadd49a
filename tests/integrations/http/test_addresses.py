"""The rules alone. Nothing here resolves a name or opens a socket."""

from ipaddress import ip_address

import pytest

from integrations.http.addresses import AddressPolicy

EVERYTHING = AddressPolicy.from_allowlist(["0.0.0.0/0", "::/0", "catalog.example"], "acme")


def refusal(address, *allowlist, host="catalog.example"):
    return AddressPolicy.from_allowlist(allowlist, "acme").refusal(host, ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_a_public_address_needs_no_listing(address):
    assert refusal(address) is None


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "192.0.0.9", "::1", "fd12::1", "fec0::1",
        "::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::", "::10.1.2.3",
    ],
)  # fmt: skip
def test_a_private_address_needs_listing_and_the_refusal_says_how(address):
    assert "DATASOURCE_NETWORK_ALLOWLIST=catalog.example" in refusal(address)
    assert EVERYTHING.refusal("other.example", ip_address(address)) is None


@pytest.mark.parametrize(
    "address",
    [
        "169.254.169.254", "fe80::1", "fd00:ec2::254", "100.100.100.200", "168.63.129.16", "0.0.0.0", "::", "224.0.0.1",
        "::ffff:169.254.169.254", "64:ff9b::169.254.169.254", "2002:a9fe:a9fe::",
    ],
)  # fmt: skip
def test_no_listing_allows_a_link_local_or_metadata_address(address):
    assert "no setting can allow" in EVERYTHING.refusal("catalog.example", ip_address(address))


@pytest.mark.parametrize(
    ("entry", "allows"),
    [
        ("10.1.2.3", True), ("10.1.0.0/16", True), ("10.1.9.9/16", True), ("Catalog.Example.", True),
        ("acme=10.1.2.3", True), ("acme = catalog.example", True),
        ("10.1.2.4", False), ("example", False), ("globex=10.1.2.3", False), ("globex=catalog.example", False),
    ],
)  # fmt: skip
def test_an_entry_is_an_address_a_range_or_a_name_for_all_or_for_one_organization(entry, allows):
    assert (refusal("10.1.2.3", entry) is None) == allows


@pytest.mark.parametrize(
    "url",
    ["127.0.0.1", "ftp://127.0.0.1", "http://", "http://a:b@127.0.0.1", "http://127.0.0.1/?x", "http://127.0.0.1\\x"],
)
def test_an_endpoint_is_a_plain_base_address(url):
    with pytest.raises(ValueError, match=r"Must be|Cannot hold"):
        EVERYTHING.check_url(url)
