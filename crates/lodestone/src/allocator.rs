//! Returns free memory to the system, so that evicting states lowers the resident size.

// Neither allocator has a safe way to be asked for its free pages.
#![allow(unsafe_code)]

use libmimalloc_sys::{mi_collect, mi_option_allow_thp, mi_option_set};

/// The setting under which mimalloc splits a huge page to return part of it.
const SPLIT_HUGE_PAGES: std::ffi::c_long = 1;

#[cfg(target_env = "gnu")]
unsafe extern "C" {
    safe fn malloc_trim(padding: usize) -> std::ffi::c_int;
}

pub fn release_memory() {
    // SAFETY: neither call takes a pointer, and the option is a number that mimalloc reads afresh.
    unsafe {
        mi_option_set(mi_option_allow_thp, SPLIT_HUGE_PAGES);
        mi_collect(true);
    }
    // The SAT solver allocates from the C library.
    #[cfg(target_env = "gnu")]
    malloc_trim(0);
}
