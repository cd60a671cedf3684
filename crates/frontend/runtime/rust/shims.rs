//! The functions that Lodestone's front end puts into a program, and into Rust's library.

use std::ffi::{c_char, c_int};
use std::io::Write;
use std::panic::{PanicHookInfo, RefUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;

use super::{assume, NAME};

extern "C" {
    fn klee_range(low: c_int, high: c_int, name: *const c_char) -> c_int;
    fn __lodestone_begin_panic() -> bool;
    fn __lodestone_end_in_panic(message: *const u8, length: usize) -> !;
    fn __lodestone_rust_prints() -> c_int;
    fn __lodestone_rely_on_hash_order();
}

/// Unlike the library's own, it catches no panic, and leaves signals and the stack alone.
#[no_mangle]
fn __lodestone_rust_start(main: &(dyn Fn() -> i32 + Sync + RefUnwindSafe)) -> isize {
    let status = main();
    // SAFETY: it has no precondition.
    if unsafe { __lodestone_rust_prints() } != 0 {
        let _ = std::io::stdout().flush();
    }
    status as isize
}

#[no_mangle]
unsafe fn __lodestone_rust_run_proof(proofs: *const fn(), count: c_int) {
    (*proofs.offset(klee_range(0, count, c"proof".as_ptr()) as isize))()
}

/// It returns if the program will catch the panic. The message is made only where it is needed.
fn panic(message: impl FnOnce() -> String) {
    // SAFETY: the pointer and the length are those of a live string.
    unsafe {
        if __lodestone_begin_panic() {
            let message = Vec::from_iter(message().lines().map(str::trim)).join("; ");
            let message = message.replace('\0', "\\0");
            __lodestone_end_in_panic(message.as_ptr(), message.len());
        }
    }
}

#[no_mangle]
fn __lodestone_rust_panic(info: &core::panic::PanicInfo) {
    panic(|| info.message().to_string())
}

#[no_mangle]
fn __lodestone_rust_panic_with_text(text: &str) {
    panic(|| text.into())
}

#[no_mangle]
fn __lodestone_rust_panic_with_value() {
    panic(String::new)
}

/// The library's own hook would read the environment, and the program's file for a backtrace.
#[no_mangle]
fn __lodestone_rust_print_panic(info: &PanicHookInfo) {
    // SAFETY: it has no precondition.
    if unsafe { __lodestone_rust_prints() } != 0 {
        eprintln!("{info}");
    }
}

#[no_mangle]
fn __lodestone_rust_is_apart(one: *const (), other: *const (), size: usize, count: usize) -> bool {
    let distance = (one as usize).wrapping_sub(other as usize);
    let length = size.wrapping_mul(count);
    (distance >= length) & (distance.wrapping_neg() >= length)
}

#[no_mangle]
fn __lodestone_rust_hash_order() {
    // SAFETY: it has no precondition.
    unsafe { __lodestone_rely_on_hash_order() }
}

#[no_mangle]
fn __lodestone_rust_name_input(name: *mut c_char) {
    NAME.store(name, Relaxed);
}

#[no_mangle]
extern "C" fn __lodestone_assume_char(number: u32) {
    assume((number <= char::MAX as u32) & !(0xD800..0xE000).contains(&number));
}

#[no_mangle]
unsafe extern "C" fn __lodestone_assume_utf8(bytes: *const u8, length: usize) {
    assume(std::str::from_utf8(std::slice::from_raw_parts(bytes, length)).is_ok());
}
