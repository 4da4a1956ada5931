//! The user as whom Pillion runs, and the security descriptors that let in nobody else.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, GetSecurityDescriptorOwner, GetTokenInformation,
    OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES, SetKernelObjectSecurity, TOKEN_ELEVATION,
    TOKEN_INFORMATION_CLASS, TOKEN_QUERY, TOKEN_USER, TokenElevation, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::calls::{check, own, wide};

/// Room for a token's user, or for a descriptor with hundreds of entries. It is aligned for pointers.
type Buffer = [u64; 2048];

/// The user's security identifier, such as `S-1-5-21-1-2-3-1001`.
pub(super) fn identifier() -> io::Result<String> {
    let information = token_information(TokenUser)?;
    // SAFETY: the buffer holds a `TOKEN_USER`, which points into the same buffer.
    unsafe { identifier_text((*information.as_ptr().cast::<TOKEN_USER>()).User.Sid) }
}

/// Whether this process runs as administrator.
pub(super) fn is_elevated() -> io::Result<bool> {
    let information = token_information(TokenElevation)?;
    // SAFETY: the buffer holds a `TOKEN_ELEVATION`.
    Ok(unsafe { (*information.as_ptr().cast::<TOKEN_ELEVATION>()).TokenIsElevated } != 0)
}

fn token_information(class: TOKEN_INFORMATION_CLASS) -> io::Result<Box<Buffer>> {
    let mut buffer: Box<Buffer> = Box::new([0; _]);
    let mut token = null_mut();
    // SAFETY: the token is new, and the call fills at most the buffer.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token: OwnedHandle = own(token)?;
        let size = size_of::<Buffer>() as u32;
        check(GetTokenInformation(token.as_raw_handle(), class, buffer.as_mut_ptr().cast(), size, &mut 0))?;
    }
    Ok(buffer)
}

/// A security descriptor, made from its text in Windows' language for those, SDDL.
pub(super) struct Descriptor(*mut c_void);

impl Descriptor {
    pub fn parse(text: &str) -> io::Result<Self> {
        let mut descriptor = null_mut();
        // SAFETY: the text ends in a NUL.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                wide(text).as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                null_mut(),
            )
        })?;
        Ok(Self(descriptor))
    }

    /// The attributes with which a new object gets this descriptor. They must not outlive it.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: self.0, bInheritHandle: 0 }
    }

    /// Replaces the access list of an object that was opened with the right to do so.
    pub fn apply_to(&self, object: BorrowedHandle) -> io::Result<()> {
        // SAFETY: the handle and the descriptor are both valid.
        check(unsafe { SetKernelObjectSecurity(object.as_raw_handle(), DACL_SECURITY_INFORMATION, self.0) })
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: Windows has allocated it for this value alone.
        unsafe { LocalFree(self.0) };
    }
}

/// The security identifier of an object's owner.
pub(super) fn owner_of(object: BorrowedHandle) -> io::Result<String> {
    let mut descriptor = descriptor_of(object, OWNER_SECURITY_INFORMATION)?;
    let mut owner = null_mut();
    // SAFETY: the buffer holds a descriptor, and `owner` points into it.
    unsafe {
        check(GetSecurityDescriptorOwner(descriptor.as_mut_ptr().cast(), &mut owner, &mut 0))?;
        identifier_text(owner)
    }
}

/// An object's access list, in SDDL.
pub(super) fn access_list_of(object: BorrowedHandle) -> io::Result<String> {
    let mut descriptor = descriptor_of(object, DACL_SECURITY_INFORMATION)?;
    let mut text = null_mut();
    // SAFETY: the buffer holds a descriptor, and the call allocates the text.
    unsafe {
        check(ConvertSecurityDescriptorToStringSecurityDescriptorW(
            descriptor.as_mut_ptr().cast(),
            SDDL_REVISION_1,
            DACL_SECURITY_INFORMATION,
            &mut text,
            null_mut(),
        ))?;
        Ok(take_text(text))
    }
}

fn descriptor_of(object: BorrowedHandle, parts: u32) -> io::Result<Box<Buffer>> {
    let mut buffer: Box<Buffer> = Box::new([0; _]);
    let size = size_of::<Buffer>() as u32;
    // SAFETY: the call fills at most the buffer.
    check(unsafe {
        GetKernelObjectSecurity(object.as_raw_handle(), parts, buffer.as_mut_ptr().cast(), size, &mut 0)
    })?;
    Ok(buffer)
}

/// # Safety
/// `identifier` must be null or point to a security identifier.
unsafe fn identifier_text(identifier: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the call refuses a null identifier, and otherwise allocates the text.
    unsafe { check(ConvertSidToStringSidW(identifier, &mut text)).map(|()| take_text(text)) }
}

/// # Safety
/// `text` must end in a NUL, and be the caller's to free with `LocalFree`.
unsafe fn take_text(text: *mut u16) -> String {
    // SAFETY: nothing is read past the NUL.
    unsafe {
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        String::from_utf16_lossy(&units)
    }
}
