//! The sockets on which processes listen, and which of their ports a session's commands may reach.
//!
//! macOS has one loopback interface for all programs, and a profile cannot change once its command runs. So a command
//! gets the ports on which the session's earlier commands listen at its start, and none that another program shares.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};

/// The size of `struct socket_fdinfo` in `<sys/proc_info.h>`, and the places of its fields.
pub(super) const RECORD_BYTES: usize = 792;
const HANDLE: usize = 160;
const OPTIONS: usize = 188;
const KIND: usize = 256;
const TCP_PORT: usize = 268;
const TCP_VERSIONS: usize = 288;
const UNIX_PATH: usize = 282;
const UNIX_PATH_BYTES: usize = 104;

const ACCEPTS_CONNECTIONS: u8 = 2;
const KIND_TCP: u8 = 2;
const KIND_UNIX: u8 = 3;
/// The bit in a socket's versions for each loopback address.
const LOOPBACKS: [(u8, IpAddr); 2] =
    [(1, IpAddr::V4(Ipv4Addr::LOCALHOST)), (2, IpAddr::V6(Ipv6Addr::LOCALHOST))];

#[derive(Debug, PartialEq)]
pub(super) struct Listener {
    /// The same in each process that holds the socket.
    pub handle: u64,
    pub address: Address,
}

#[derive(Debug, PartialEq)]
pub(super) enum Address {
    Tcp { port: u16, versions: u8 },
    Unix(String),
}

impl Listener {
    /// None unless the record is of a socket that listens. Every Mac is little-endian, but a port is in network order.
    pub fn from_record(record: &[u8; RECORD_BYTES]) -> Option<Self> {
        let address = match record[KIND] {
            _ if record[OPTIONS] & ACCEPTS_CONNECTIONS == 0 => return None,
            KIND_TCP => Address::Tcp {
                port: u16::from_be_bytes(*record[TCP_PORT..].first_chunk()?),
                versions: record[TCP_VERSIONS],
            },
            KIND_UNIX => {
                let path = record[UNIX_PATH..][..UNIX_PATH_BYTES].split(|byte| *byte == 0).next()?;
                Address::Unix(String::from_utf8_lossy(path).into_owned())
            }
            _ => return None,
        };
        Some(Self { handle: u64::from_le_bytes(*record[HANDLE..].first_chunk()?), address })
    }

    fn tcp(&self) -> Option<(u16, u8)> {
        if let Address::Tcp { port, versions } = self.address { Some((port, versions)) } else { None }
    }
}

/// The ports of `own` on which no other program listens. A rule opens a port for IPv4 and IPv6 alike, and two programs
/// can share one. `others` lacks other users' sockets, which can only be in a version that `own` leaves free.
pub(super) fn unshared_ports(own: &[Listener], others: &[Listener]) -> Vec<u16> {
    let versions_on = |listeners: &[Listener], wanted| {
        let sockets = listeners.iter().filter_map(Listener::tcp).filter(|(port, _)| *port == wanted);
        sockets.fold(0, |all, (_, versions)| all | versions)
    };
    let is_taken = |address, port| {
        TcpListener::bind((address, port))
            .is_err_and(|error| matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::PermissionDenied))
    };
    let is_unshared = |port: &u16| {
        let mut left_free =
            LOOPBACKS.into_iter().filter(|(version, _)| versions_on(own, *port) & version == 0);
        versions_on(others, *port) == 0 && !left_free.any(|(_, address)| is_taken(address, *port))
    };
    let ports = BTreeSet::from_iter(own.iter().filter_map(Listener::tcp).map(|(port, _)| port));
    ports.into_iter().filter(is_unshared).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tcp(port: u16, versions: u8) -> Listener {
        Listener { handle: 0, address: Address::Tcp { port, versions } }
    }

    #[test]
    fn a_port_that_another_program_shares_stays_closed() {
        assert_eq!(unshared_ports(&[tcp(3000, 3), tcp(5432, 3)], &[tcp(5432, 1), tcp(80, 1)]), [3000]);

        let unseen = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = unseen.local_addr().unwrap().port();
        assert!(unshared_ports(&[tcp(port, 2)], &[]).is_empty());
        assert_eq!(unshared_ports(&[tcp(port, 1)], &[]), [port]);
    }

    #[test]
    fn only_a_socket_that_accepts_connections_is_a_listener() {
        let mut record = [0; RECORD_BYTES];
        record[HANDLE] = 7;
        record[KIND] = KIND_TCP;
        record[TCP_PORT..][..2].copy_from_slice(&[0x1f, 0x90]);
        record[TCP_VERSIONS] = 1;
        assert_eq!(Listener::from_record(&record), None);
        record[OPTIONS] = ACCEPTS_CONNECTIONS | 4;
        assert_eq!(Listener::from_record(&record), Some(Listener { handle: 7, ..tcp(8080, 1) }));
        record[KIND] = KIND_UNIX;
        record[UNIX_PATH..][..9].copy_from_slice(b"/app.sock");
        assert_eq!(Listener::from_record(&record).unwrap().address, Address::Unix("/app.sock".to_owned()));
    }
}
