//@ options: --assume orderings
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

static COUNT: AtomicU32 = AtomicU32::new(0);
static mut UNGUARDED: u32 = 0;

fn main() {
    match lodestone::any::<u8>() {
        0 => {
            let total = Arc::new(Mutex::new(0));
            let shared = total.clone();
            let other = thread::spawn(move || *shared.lock().unwrap() += 1);
            *total.lock().unwrap() += 1;
            other.join().unwrap();
            assert_eq!(*total.lock().unwrap(), 2);
        }
        1 => {
            let other = thread::spawn(|| COUNT.store(COUNT.load(SeqCst) + 1, SeqCst));
            COUNT.store(COUNT.load(SeqCst) + 1, SeqCst);
            other.join().unwrap();
            assert_eq!(COUNT.load(SeqCst), 2); //~ panic
        }
        2 => {
            let mut parts = [0; 2];
            let [first, second] = &mut parts;
            thread::scope(|scope| {
                scope.spawn(|| *first = 1);
                *second = 2;
            });
            assert_eq!(parts, [1, 2]);
        }
        3 => {
            let other = thread::spawn(|| unsafe { UNGUARDED = 1 }); //~ data-race
            unsafe { UNGUARDED = 2 };
            other.join().unwrap();
        }
        _ => {}
    }
}
