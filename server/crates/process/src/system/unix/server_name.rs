//! Tells a server's Unix socket from one that a program keeps to itself.

/// Python's `multiprocessing`, browsers and many other programs listen on Unix sockets only for their own processes.
pub(crate) fn is_named_like_a_server(name: &str) -> bool {
    name.ends_with(".sock") || name.ends_with(".socket")
}
