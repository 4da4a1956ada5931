//! Prints the cycles of the server's crates. Run it from the repository's root. An argument limits it to
//! the crates whose path contains that text.

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    match print_cycles(&std::env::args().nth(1).unwrap_or_default()) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}

/// Returns how many cycles there are.
fn print_cycles(filter: &str) -> Result<usize, Box<dyn std::error::Error>> {
    let roots = pillion_cycles::server_crates(Path::new(""))
        .map_err(|error| format!("server/crates: {error}. Run this from the repository's root."))?;
    let mut count = 0;
    for root in roots.iter().filter(|root| root.to_string_lossy().contains(filter)) {
        for cycle in pillion_cycles::cycles_in_crate(root)? {
            println!("{cycle}");
            count += 1;
        }
    }
    Ok(count)
}
