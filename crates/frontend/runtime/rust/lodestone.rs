//! Symbolic values and assumptions, for a program that Lodestone explores.
//!
//! Lodestone gives this crate to the one that it builds, as `lodestone`. To one with proofs it is also `kani`.

mod shims;

use std::ffi::{c_char, c_void};
use std::marker::{PhantomData, PhantomPinned};
use std::mem::{size_of, zeroed};
use std::num::NonZero;
use std::ops::{Bound, Range, RangeInclusive};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::time::Duration;

pub use lodestone_macros::{proof, solver, unwind, Arbitrary};

extern "C" {
    fn klee_make_symbolic(address: *mut c_void, size: usize, name: *const c_char);
    fn klee_assume(condition: usize);
}

/// Of the next inputs. Lodestone sets it before each call of `any`.
static NAME: AtomicPtr<c_char> = AtomicPtr::new(c"any".as_ptr().cast_mut());

/// A new input, which may be any value of its type.
pub fn any<T: Arbitrary>() -> T {
    T::any()
}

/// A new input, of which the predicate holds.
pub fn any_where<T: Arbitrary, F: FnOnce(&T) -> bool>(predicate: F) -> T {
    let value = T::any();
    assume(predicate(&value));
    value
}

/// Keeps only the inputs for which the condition is true.
pub fn assume(condition: bool) {
    // SAFETY: it takes any number.
    unsafe { klee_assume(condition.into()) }
}

/// A type that inputs can have.
pub trait Arbitrary: Sized {
    /// A new input.
    fn any() -> Self;

    /// An array of new inputs.
    fn any_array<const N: usize>() -> [Self; N] {
        std::array::from_fn(|_| Self::any())
    }
}

/// One input for a type that any bytes are a value of.
fn plain<T: Copy>() -> T {
    // SAFETY: the callers pass only numbers and arrays of them.
    unsafe {
        let mut value: T = zeroed();
        klee_make_symbolic((&raw mut value).cast(), size_of::<T>(), NAME.load(Relaxed));
        value
    }
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Arbitrary for $ty {
            fn any() -> Self {
                plain()
            }

            fn any_array<const N: usize>() -> [Self; N] {
                plain()
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        numbers!($ty);

        impl Arbitrary for NonZero<$ty> {
            fn any() -> Self {
                only_some(Self::new(any()))
            }
        }
    )*};
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Arbitrary, $($rest: Arbitrary),*> Arbitrary for ($first, $($rest),*) {
            fn any() -> Self {
                ($first::any(), $($rest::any()),*)
            }
        }
        tuples!($($rest)*);
    };
}

macro_rules! others {
    ($([$($generics:tt)*] $ty:ty = $value:expr;)*) => {$(
        impl<$($generics)*> Arbitrary for $ty {
            fn any() -> Self {
                $value
            }
        }
    )*};
}

fn only_some<T>(value: Option<T>) -> T {
    assume(value.is_some());
    value.expect("it is assumed")
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
numbers!(f32 f64);
tuples!(A B C D E F G H I J K L);
others! {
    [] () = ();
    [] char = only_some(char::from_u32(any()));
    [] Duration = Duration::new(any(), any_where(|&nanoseconds| nanoseconds < 1_000_000_000));
    [] PhantomPinned = PhantomPinned;
    [T: ?Sized] PhantomData<T> = PhantomData;
    [T: Arbitrary, const N: usize] [T; N] = T::any_array();
    [T: Arbitrary] Box<T> = Box::new(any());
    [T: Arbitrary] Option<T> = bool::any().then(any);
    [T: Arbitrary, E: Arbitrary] Result<T, E> = if any() { Ok(any()) } else { Err(any()) };
    [T: Arbitrary] Range<T> = any()..any();
    [T: Arbitrary] RangeInclusive<T> = any()..=any();
    [T: Arbitrary] Bound<T> = match any() {
        Some((true, end)) => Bound::Included(end),
        Some((false, end)) => Bound::Excluded(end),
        None => Bound::Unbounded,
    };
}

impl Arbitrary for bool {
    fn any() -> bool {
        let mut value = false;
        let byte = (&raw mut value).cast::<u8>();
        // SAFETY: it is read as a `bool` only once it is known to be one.
        unsafe {
            klee_make_symbolic(byte.cast(), 1, NAME.load(Relaxed));
            assume(*byte <= 1);
        }
        value
    }
}
