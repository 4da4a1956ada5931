//! Random ids.

/// `digits` random hexadecimal digits, at most 16.
pub(crate) fn random_id(digits: usize) -> String {
    let number = getrandom::u64().expect("the system has a source of randomness");
    format!("{number:016x}")[..digits].to_owned()
}

/// Lets a door know a session's id before it builds the workspace for it.
pub fn new_session_id() -> String {
    random_id(12)
}
