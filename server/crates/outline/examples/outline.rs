//! Prints the outline of each file that is named: its path, first and last line, name and qualified name.

use std::path::PathBuf;

use pillion_outline::Outline;

fn main() -> std::io::Result<()> {
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let bytes = std::fs::read(&path)?;
        for symbol in Outline::of(&path, &String::from_utf8_lossy(&bytes)).symbols() {
            let first = symbol.lines.start + 1;
            println!(
                "{}\t{first}\t{}\t{}\t{}",
                path.display(),
                symbol.lines.end,
                symbol.name,
                symbol.qualified_name
            );
        }
    }
    Ok(())
}
