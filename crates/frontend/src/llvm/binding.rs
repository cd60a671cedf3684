//! The handles, and the macros that bind functions of the C API to them as methods.
//!
//! A function is looked up when it is first called, so one that only some versions have costs
//! nothing until it is used. Ask `has` first.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::OnceLock;

use libloading::Library;

use crate::error::{Error, Result};

/// Global because LLVM is: a process can hold one version only.
static LIBRARY: OnceLock<Library> = OnceLock::new();

pub fn open(path: &Path) -> Result<()> {
    // SAFETY: libLLVM's initialisers only register its own options and passes.
    let library = unsafe { Library::new(path) }.map_err(|error| {
        let cause = std::error::Error::source(&error).map_or(error.to_string(), |e| e.to_string());
        Error::Toolchain(format!("cannot load {}: {cause}", path.display()))
    })?;
    LIBRARY.get_or_init(|| library);
    Ok(())
}

/// `F` must be the type of the function.
pub fn lookup<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the callers take the types from LLVM's headers, and the library is never unloaded.
    unsafe { LIBRARY.get()?.get::<F>(name).ok().map(|symbol| *symbol) }
}

/// Whether this LLVM has the function.
macro_rules! has {
    ($symbol:ident) => {{
        static PRESENT: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        *PRESENT.get_or_init(|| super::binding::lookup::<fn()>(stringify!($symbol)).is_some())
    }};
}

/// Calls a function, given the type of each argument and of the result.
macro_rules! call {
    ($symbol:ident($($argument:expr => $ty:ty),*) $(-> $result:ty)?) => {{
        type Function = unsafe extern "C" fn($($ty),*) $(-> $result)?;
        static FUNCTION: std::sync::OnceLock<Function> = std::sync::OnceLock::new();
        let function = FUNCTION.get_or_init(|| {
            super::binding::lookup(stringify!($symbol))
                .expect(concat!("libLLVM lacks ", stringify!($symbol)))
        });
        // SAFETY: the signature is the header's. For the arguments, see the parent module.
        unsafe { function($($argument),*) }
    }};
}

/// Binds functions whose first argument is the handle.
macro_rules! methods {
    ($handle:ty { $(
        $(#[$doc:meta])*
        $visibility:vis fn $name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)? = $symbol:ident;
    )* }) => {
        impl $handle { $(
            $(#[$doc])*
            $visibility fn $name(self, $($argument: $ty),*) $(-> $result)? {
                call!($symbol(self => $handle $(, $argument => $ty)*) $(-> $result)?)
            }
        )* }
    };
}

/// Binds functions that answer yes or no, with an integer or with a pointer that may be null.
macro_rules! questions {
    ($handle:ty, $answer:ty { $($visibility:vis fn $name:ident = $symbol:ident;)* }) => {
        impl $handle { $(
            $visibility fn $name(self) -> bool {
                call!($symbol(self => $handle) -> $answer) != 0
            }
        )* }
    };
}

macro_rules! handles {
    ($($name:ident),*) => { $(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(NonNull<c_void>);
    )* };
}

handles!(
    Attribute, Block, Buffer, Builder, Context, Layout, Metadata, Module, Record, Ty, Use, Value
);

impl Metadata {
    pub(super) fn address(self) -> usize {
        self.0.addr().get()
    }
}

/// Copies `length` bytes that LLVM owns.
pub fn bytes(start: *const c_char, length: usize) -> Vec<u8> {
    if start.is_null() {
        return Vec::new();
    }
    // SAFETY: LLVM gave both the pointer and the length.
    unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec()
}

/// For the functions that return characters and store their number.
pub fn counted_text<N: Default + TryInto<usize>>(
    get: impl FnOnce(*mut N) -> *const c_char,
) -> String {
    let mut length = N::default();
    let start = get(&mut length);
    String::from_utf8_lossy(&bytes(start, length.try_into().unwrap_or(0))).into_owned()
}

pub fn text(start: *const c_char) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's strings end in a zero.
    unsafe { CStr::from_ptr(start) }
        .to_string_lossy()
        .into_owned()
}
