//! The stand-in for tests in another language. It prints its URL, and serves until stdin ends.

use pillion_chatgpt_issuer::Issuer;

fn main() {
    let issuer = Issuer::start();
    println!("{}", issuer.url());
    std::io::stdin().lines().for_each(drop);
}
