//! `.ktest` files, and the command line that is rebuilt from one.
#![no_main]

use lodestone_cases::{KTest, Scene, SymbolicArguments};
use lodestone_fuzz::file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(test) = KTest::read(&file("test.ktest", bytes)) else {
        return;
    };
    let written = KTest::encode(&test.arguments, &test.inputs);
    let again = KTest::read(&file("test.ktest", &written)).expect("we read what we write");
    assert_eq!(again.arguments, test.arguments);
    if let Ok(options) = SymbolicArguments::parse(&test.arguments)
        && let Ok(scene) = Scene::new(&options, &test.inputs)
    {
        scene.command_line();
    }
});
