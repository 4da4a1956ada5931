//! Random ids.

/// `digits` random hexadecimal digits, at most 16.
pub(crate) fn random_id(digits: usize) -> String {
    let number = getrandom::u64().expect("the system has a source of randomness");
    format!("{number:016x}")[..digits].to_owned()
}

/// An id for a new session, a prompt, or anything else that a door must name.
pub fn new_id() -> String {
    random_id(12)
}
