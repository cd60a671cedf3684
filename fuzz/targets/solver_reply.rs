//! What an SMT solver prints.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let replies = lodestone_solver::literals_in_replies(bytes);
    assert!(replies.len() <= bytes.iter().filter(|&&byte| byte == b'\n').count());
});
