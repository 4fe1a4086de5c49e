//! What the library shares with its client's C runtime: standard output, file names and the heap.

pub use system::{free, path, stdout};

#[cfg(unix)]
mod system {
    use std::ffi::{CStr, OsStr, c_void};
    use std::os::unix::ffi::OsStrExt;
    use std::path::PathBuf;

    pub fn stdout() -> *mut libc::FILE {
        unsafe extern "C" {
            #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
            static stdout: *mut libc::FILE;
        }
        // SAFETY: the C library sets it before any client runs.
        unsafe { stdout }
    }

    /// The file that `fopen` would open by this `name`.
    pub fn path(name: &CStr) -> PathBuf {
        OsStr::from_bytes(name.to_bytes()).into()
    }

    /// Frees a block from `malloc`, or NULL.
    pub unsafe fn free(block: *mut c_void) {
        // SAFETY: the block is the caller's to free.
        unsafe { libc::free(block) }
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::{CStr, OsString, c_int, c_uint, c_void};
    use std::os::windows::ffi::OsStringExt;
    use std::path::PathBuf;

    const ANSI_CODE_PAGE: c_uint = 0;

    unsafe extern "C" {
        safe fn __acrt_iob_func(descriptor: c_uint) -> *mut libc::FILE;
        safe fn _get_heap_handle() -> isize;
    }

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn HeapValidate(heap: isize, flags: c_uint, block: *const c_void) -> c_int;
        fn MultiByteToWideChar(
            page: c_uint,
            flags: c_uint,
            bytes: *const u8,
            len: c_int,
            out: *mut u16,
            capacity: c_int,
        ) -> c_int;
    }

    pub fn stdout() -> *mut libc::FILE {
        __acrt_iob_func(1)
    }

    /// The file that `fopen` would open by this `name`, which is in the process's code page.
    pub fn path(name: &CStr) -> PathBuf {
        let bytes = name.to_bytes();
        let (len, mut wide) = (c_int::try_from(bytes.len()).unwrap_or(0), vec![0; bytes.len()]);
        // SAFETY: both buffers have `len` items, and no byte becomes more than one wide character.
        let len = unsafe {
            MultiByteToWideChar(ANSI_CODE_PAGE, 0, bytes.as_ptr(), len, wide.as_mut_ptr(), len)
        };
        OsString::from_wide(&wide[..len as usize]).into()
    }

    /// Frees a block from `malloc`, or NULL. A client may have another C runtime than ours, with another
    /// heap. Freeing its block here would corrupt both, so that is left alone.
    pub unsafe fn free(block: *mut c_void) {
        // SAFETY: `HeapValidate` takes any address, and a block of our own heap is the caller's to free.
        unsafe {
            if !block.is_null() && HeapValidate(_get_heap_handle(), 0, block) != 0 {
                libc::free(block);
            }
        }
    }
}
