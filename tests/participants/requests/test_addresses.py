"""The guard as a function. Nothing is sent to any of these addresses."""

import pytest

from cameo_ops.participants.requests.addresses import PrivateAddressError, is_private, public_addresses

# From IANA's registries of special-purpose addresses.
PRIVATE = (
    "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.255.0.9 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8 192.0.0.170 "
    "192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 "
    ":: ::1 fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 2001:db8::1 2001::1 64:ff9b:1::1 "
    "::ffff:10.0.0.1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"
)
PUBLIC = "9.255.255.255 11.0.0.1 100.128.0.1 172.15.255.255 172.32.0.1 2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1"


def test_only_a_host_on_the_internet_is_public():
    assert [address for address in PRIVATE.split() if not is_private(address)] == []
    assert [address for address in PUBLIC.split() if is_private(address)] == []


def test_one_private_address_spoils_a_name():
    assert public_addresses("a.test", ["11.0.0.1", "2a00::1", "11.0.0.1"]) == ["11.0.0.1", "2a00::1"]
    with pytest.raises(PrivateAddressError, match=r"a\.test leads to a private address"):
        public_addresses("a.test", ["11.0.0.1", "10.0.0.1"])
