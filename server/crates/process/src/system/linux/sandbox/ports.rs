//! Carries TCP connections between the sandbox's loopback and the user's.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;

use super::namespaces::Namespaces;
use crate::sandbox::Published;

const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
/// A command must not use up Pillion's open files.
const MOST_PORTS: usize = 32;
const MOST_CONNECTIONS: usize = 128;

/// Dropping a port's set ends its listeners and their connections.
pub(super) struct Ports {
    namespaces: Arc<Namespaces>,
    admitted: Mutex<BTreeMap<u16, JoinSet<()>>>,
    published: Mutex<BTreeMap<u16, (Published, JoinSet<()>)>>,
    changing: tokio::sync::Mutex<()>,
}

impl Ports {
    pub fn new(namespaces: Arc<Namespaces>) -> Self {
        Self {
            namespaces,
            admitted: Mutex::default(),
            published: Mutex::default(),
            changing: tokio::sync::Mutex::default(),
        }
    }

    pub async fn admit(&self, ports: &[u16]) -> io::Result<()> {
        let _changing = self.changing.lock().await;
        self.admitted.lock().retain(|port, _| ports.contains(port));
        for &port in ports.iter().filter(|port| !self.admitted.lock().contains_key(port)) {
            let mut relays = JoinSet::new();
            for address in LOOPBACK {
                let listener = self.namespaces.socket(address.is_ipv6()).await.and_then(|socket| {
                    socket.set_reuseaddr(true).and_then(|()| socket.bind((address, port).into()))?;
                    socket.listen(128)
                });
                match listener {
                    Ok(listener) => drop(relays.spawn(relay(listener, None, port))),
                    Err(_) if address.is_ipv6() => {}
                    Err(error) => return Err(io::Error::other(format!("port {port}: {error}"))),
                }
            }
            self.admitted.lock().insert(port, relays);
        }
        Ok(())
    }

    pub async fn publish(&self) -> Vec<Published> {
        let _changing = self.changing.lock().await;
        let Ok(mut listening) = self.namespaces.listening().await else { return Vec::new() };
        listening.retain(|port| !self.admitted.lock().contains_key(port));
        listening.sort_unstable();
        listening.dedup();
        listening.truncate(MOST_PORTS);
        self.published.lock().retain(|port, _| listening.contains(port));
        let mut new = Vec::new();
        for inside in listening.into_iter().filter(|port| !self.published.lock().contains_key(port)) {
            let listener = match TcpListener::bind((LOOPBACK[0], inside)).await {
                Ok(listener) => Ok(listener),
                Err(_) => TcpListener::bind((LOOPBACK[0], 0)).await,
            };
            let Ok((address, listener)) =
                listener.and_then(|listener| Ok((listener.local_addr()?, listener)))
            else {
                continue;
            };
            let published = Published { inside, outside: address.port() };
            let mut relays = JoinSet::new();
            relays.spawn(relay(listener, Some(self.namespaces.clone()), inside));
            self.published.lock().insert(inside, (published, relays));
            new.push(published);
        }
        new
    }

    pub fn published(&self) -> Vec<Published> {
        self.published.lock().values().map(|(published, _)| *published).collect()
    }
}

/// Joins each connection to `port`, in these namespaces or else in Pillion's own.
async fn relay(listener: TcpListener, into: Option<Arc<Namespaces>>, port: u16) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((near, _)) => drop(connections.spawn(carry(near, into.clone(), port))),
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
        }
    }
}

async fn carry(mut near: TcpStream, into: Option<Arc<Namespaces>>, port: u16) {
    for address in LOOPBACK {
        let socket = match &into {
            Some(namespaces) => namespaces.socket(address.is_ipv6()).await,
            None if address.is_ipv6() => TcpSocket::new_v6(),
            None => TcpSocket::new_v4(),
        };
        let Ok(socket) = socket else { continue };
        if let Ok(mut far) = socket.connect((address, port).into()).await {
            let _ = (near.set_nodelay(true), far.set_nodelay(true));
            let _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
            return;
        }
    }
}
