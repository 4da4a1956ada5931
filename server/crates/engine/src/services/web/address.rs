//! Tells the public internet from this machine and its networks, which a page must not steer the model into.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Host;

/// Endings that no public name has.
const LOCAL_ENDINGS: [&str; 6] = ["localhost", "local", "internal", "lan", "home", "arpa"];

/// Whether a host is private, as far as can be told without looking the name up.
pub(crate) fn is_private_host(host: &Host<&str>) -> bool {
    match host {
        Host::Domain(name) => name
            .trim_end_matches('.')
            .rsplit_once('.')
            .is_none_or(|(_, ending)| LOCAL_ENDINGS.contains(&ending)),
        Host::Ipv4(address) => is_private((*address).into()),
        Host::Ipv6(address) => is_private((*address).into()),
    }
}

pub(super) fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation()
        // This network, carriers' NAT, protocol assignments, benchmarks, and multicast with all above it.
        || matches!(address.octets(), [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..])
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    let carried = |high: u16, low: u16| is_private_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses each stand for one of IPv4.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => carried(high, low),
        [0x2001, 0 | 0xdb8, ..] => true,
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_hosts_are_told_however_they_are_spelt() {
        let is_private = |host: &str| {
            is_private_host(&url::Url::parse(&format!("http://{host}/")).unwrap().host().unwrap())
        };
        let private = "localhost LOCALHOST. a.localhost printer.local wiki db.internal 127.0.0.1 127.1 2130706433 0x7f.1 \
                       0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 \
                       255.255.255.255 [::1] [::] [fd00::1] [fe80::1] [ff02::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] \
                       [2002:c0a8:101::] example.com@127.0.0.1";
        let public = "example.com local.example.com 127.0.0.1.example.com 11.0.0.1 172.32.0.1 100.128.0.1 [2a00::1] \
                      [::ffff:11.0.0.1] 127.0.0.1@example.com";
        private.split_whitespace().for_each(|host| assert!(is_private(host), "{host}"));
        public.split_whitespace().for_each(|host| assert!(!is_private(host), "{host}"));
    }
}
