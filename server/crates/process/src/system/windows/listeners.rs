//! Finds the sockets on which a command's processes listen, in the system's tables of TCP.

use std::collections::HashSet;

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID, TCP_TABLE_OWNER_PID_LISTENER,
};
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6};

use super::job::Job;

/// A number for each TCP socket on which the job of `first_process` listens, made of its process and its port.
pub(crate) fn listening_sockets(first_process: u32) -> HashSet<u64> {
    let Some(job) = Job::that_began_with(first_process) else { return HashSet::new() };
    let processes = job.processes();
    // SAFETY: these are the rows of each family's table.
    let (old, new) =
        unsafe { (table::<MIB_TCPROW_OWNER_PID>(AF_INET), table::<MIB_TCP6ROW_OWNER_PID>(AF_INET6)) };
    let old = old.iter().map(|row| (row.dwOwningPid, row.dwLocalPort));
    let new = new.iter().map(|row| (row.dwOwningPid, row.dwLocalPort));
    let own = old.chain(new).filter(|(process, _)| processes.contains(process));
    own.map(|(process, port)| u64::from(process) << 32 | u64::from(port)).collect()
}

/// # Safety
/// `Row` must be the row of this family's table of listeners and their owners.
unsafe fn table<Row: Copy>(family: u16) -> Vec<Row> {
    // The table is its number of rows, and then those.
    let mut words = vec![0_u32; 1024];
    loop {
        let mut size = size_of_val(&words[..]) as u32;
        let class = TCP_TABLE_OWNER_PID_LISTENER;
        // SAFETY: the call fills at most `size` bytes.
        match unsafe { GetExtendedTcpTable(words.as_mut_ptr().cast(), &mut size, 0, family.into(), class, 0) }
        {
            NO_ERROR => break,
            ERROR_INSUFFICIENT_BUFFER => words.resize(size as usize, 0),
            _ => return Vec::new(),
        }
    }
    // SAFETY: the call has written that many rows, which are aligned like their words.
    unsafe { std::slice::from_raw_parts(words[1..].as_ptr().cast::<Row>(), words[0] as usize) }.to_vec()
}
