//! The result of reading several files, of which some may be faulty.

/// What could be read. A file that could not has a warning, which names it and the cause.
pub struct Found<T> {
    pub items: Vec<T>,
    pub warnings: Vec<String>,
}

impl<T> Default for Found<T> {
    fn default() -> Self {
        Self { items: Vec::new(), warnings: Vec::new() }
    }
}
