//! Devices and interrupts as users ask for them. `programs/world` has what they do to a program.

use crate::sandbox::{Sandbox, repository};

fn uart(options: &str) -> String {
    let source = repository("examples/uart.c");
    format!(
        "run '{}' -o out --device-memory 0x40011000:8 --interrupt uart_handler {options}",
        source.display()
    )
}

#[test]
fn the_drivers_race_is_found_with_both_accesses() {
    let sandbox = Sandbox::new();
    (sandbox.lodestone(&uart("--stop-on-first-bug")).exits(1))
        .prints("error[data-race]: this update by the main thread races with a write by the handler uart_handler")
        .prints("  count--;")
        .prints("  count++;");
    sandbox
        .lodestone("replay out")
        .exits(0)
        .prints("confirmed data-race");
}

#[test]
fn the_mended_driver_is_complete() {
    let sandbox = Sandbox::new();
    sandbox
        .lodestone(&uart("-D MENDED"))
        .exits(0)
        .prints("Complete: ");
    sandbox.lodestone("replay out").exits(0);
}

#[test]
fn a_polling_loop_costs_one_path() {
    let sandbox =
        Sandbox::with_program("int main(void) { while (!(*(volatile int *)0x40000000 & 1)) {} }");
    sandbox
        .lodestone("run p.c -o out --device-memory 0x4000_0000:4")
        .exits(0);
    let summary = sandbox.summary("out");
    assert_eq!(
        (&summary["complete"], &summary["paths"]["completed"]),
        (&true.into(), &1.into())
    );
    (sandbox.lodestone("run p.c").exits(0)).prints("--device-memory");
}

#[test]
fn a_wrong_device_or_handler_is_named() {
    let sandbox = Sandbox::with_program("void tick(void) {} int main(void) { return 0; }");
    for (option, cause) in [
        ("--device-memory 0x40000000", "ADDRESS:SIZE"),
        ("--device-memory 0x40000000:0", "the size is zero"),
        ("--device-memory missing", "missing"),
        ("--interrupt tock", "tock"),
        ("-- --sym-socket many", "--sym-socket"),
    ] {
        sandbox
            .lodestone(&format!("run p.c {option}"))
            .exits(2)
            .says(cause);
    }
}
