//! A hash for names and fingerprints that are stored.

/// A hash that is the same in every release (64-bit FNV-1a), in hexadecimal.
pub fn stable_hash(bytes: &[u8]) -> String {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.iter().fold(0xcbf2_9ce4_8422_2325, step))
}
