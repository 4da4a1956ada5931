//! The stand-in for tests in another language. It prints its URL, and serves until stdin ends.

use std::net::Ipv4Addr;

use pillion_chatgpt_issuer::Issuer;

fn main() {
    // code-server rewrites a link to 127.0.0.1, and drops its path and its query.
    let issuer = Issuer::start_at(Ipv4Addr::new(127, 0, 0, 2));
    println!("{}", issuer.url());
    std::io::stdin().lines().for_each(drop);
}
