//! Tells a passing lack of descriptors, memory or processes from a failure that will last.

/// How glibc, musl, the dynamic loader and Rust word such a lack.
const WORDINGS: [&str; 8] = [
    "Too many open files",
    "No file descriptors available",
    "Cannot allocate memory",
    "Out of memory",
    "Resource temporarily unavailable",
    "failed to map segment",
    "Error 24",
    "memory allocation of",
];

/// Whether an error tells of such a lack. This goes by its words, since those are all that Pillion's helpers can pass on.
pub fn is_shortage(error: &str) -> bool {
    WORDINGS.iter().any(|wording| error.contains(wording))
}
