//! Returns free memory to the system, so that evicting states lowers the resident size.

// Neither allocator has a safe way to be asked for its free pages.
#![allow(unsafe_code)]

use libmimalloc_sys::mi_collect;

#[cfg(target_env = "gnu")]
unsafe extern "C" {
    safe fn malloc_trim(padding: usize) -> std::ffi::c_int;
}

pub fn release_memory() {
    // SAFETY: it takes no pointer, and frees only what is already free.
    unsafe { mi_collect(true) };
    // The SAT solver allocates from the C library.
    #[cfg(target_env = "gnu")]
    malloc_trim(0);
}
