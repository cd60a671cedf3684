use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

struct Guard<'a>(&'a std::cell::Cell<i32>);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.set(5);
    }
}

extern "C" fn callback() {
    panic!("across C"); //~ panic
}

fn main() {
    let (n, bytes): (u8, [u8; 2]) = lodestone::any();
    let status = match n {
        0 => bytes.to_vec()[bytes[0] as usize].into(), //~ panic
        1 => (bytes[0] + bytes[1]).into(), //~ panic
        2 => std::str::from_utf8(&bytes).unwrap().len() as i32, //~ panic
        3 => std::panic::panic_any(3), //~ panic
        4 => unsafe { *Box::new(1).as_ref_ptr() }, //~ use-after-free
        5 => unsafe { *bytes.as_ptr().wrapping_add(2) }.into(), //~ out-of-bounds
        6 => {
            let dropped = std::cell::Cell::new(0);
            let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                let _guard = Guard(&dropped);
                assert!(bytes[0] != 1, "one");
            }));
            dropped.get() + i32::from(caught.is_err())
        }
        7 => HashMap::from([("a", 7)])["a"],
        8 => HashMap::from([(1, 1), (2, 2)]).into_keys().next().unwrap(), //~ gap assumption
        9 => {
            callback();
            0
        }
        10 => std::process::abort(), //~ abort
        11 => {
            let _ = std::panic::catch_unwind(|| panic!("caught"));
            std::process::abort() //~ abort
        }
        12 => {
            let start = [0u8; 3].as_mut_ptr();
            unsafe { std::ptr::swap_nonoverlapping(start, start.add(1), 2) }; //~ panic
            0
        }
        13 => (RandomState::new().hash_one(1) & 0) as i32, //~ gap assumption
        _ => format!("{:>4}", 1.5).trim().len() as i32,
    };
    std::process::exit(status)
}

trait Dangle {
    fn as_ref_ptr(self) -> *const i32;
}

impl Dangle for Box<i32> {
    fn as_ref_ptr(self) -> *const i32 {
        &*self
    }
}
