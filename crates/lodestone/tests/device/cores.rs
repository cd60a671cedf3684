//! The built-in core does what PicoRV32's Verilog does, in the same cycles.

use std::fs;

use lodestone_device::{Board, Core, Ending, Firmware, Input, Run};

use crate::{Built, build, program, random_input, run};

fn on_both(firmware: &Firmware, input: &Input) -> Run {
    let [ours, theirs] = [Core::BuiltIn, Core::PicoRv32].map(|core| run(core, firmware, input));
    let first_difference = ours
        .steps
        .iter()
        .zip(&theirs.steps)
        .position(|(a, b)| a != b);
    if let Some(index) = first_difference {
        let around = index.saturating_sub(1)..=index;
        panic!(
            "{:x?} and {:x?}",
            &ours.steps[around.clone()],
            &theirs.steps[around]
        );
    }
    assert_eq!(ours.activity.len(), theirs.activity.len());
    assert_eq!(
        (&ours.ending, &ours.output, &ours.probes),
        (&theirs.ending, &theirs.output, &theirs.probes)
    );
    assert_ne!(
        ours.activity, theirs.activity,
        "each has an emission of its own"
    );
    ours
}

/// Assembly that leaves x1 to x4 alone. x3 points to 256 bytes, and x4 to where results are logged.
fn random_instructions(random: &mut fastrand::Rng, count: usize) -> String {
    let mut text = String::new();
    for _ in 0..count {
        let [rd, rs1, rs2] = [(); 3].map(|()| {
            format!(
                "x{}",
                Some(random.u32(4..32)).filter(|&r| r > 4).unwrap_or(0)
            )
        });
        let (immediate, places, upper) = (
            random.i32(-2048..2048),
            random.u32(0..32),
            random.u32(0..1 << 20),
        );
        let (offset, any, kind) = (random.u32(0..256), random.i32(..), random.u32(0..16));
        let mut one_of =
            |names: &'static str| random.choice(names.split(' ').collect::<Vec<_>>()).unwrap();
        let aligned = |name: &str| offset & [!0, !1, !3]["bhw".find(&name[1..2]).unwrap()];
        let line = match kind {
            0 | 1 => format!(
                "{} {rd}, {rs1}, {rs2}",
                one_of("add sub slt sltu xor or and sll srl sra")
            ),
            2 | 3 => format!(
                "{} {rd}, {rs1}, {rs2}",
                one_of("mul mulh mulhsu mulhu div divu rem remu")
            ),
            4 => format!(
                "{} {rd}, {rs1}, {immediate}",
                one_of("addi slti sltiu xori ori andi")
            ),
            5 => format!("{} {rd}, {rs1}, {places}", one_of("slli srli srai")),
            6 => format!("{} {rd}, {upper}", one_of("lui auipc")),
            7 | 8 => format!("li {rd}, {}", one_of("0 1 -1 -2147483648 2147483647")),
            9 => format!("li {rd}, {any}"),
            10 | 11 => {
                let name = one_of("lb lbu lh lhu lw sb sh sw");
                format!("{name} {rd}, {}(x3)", aligned(name))
            }
            12 | 13 => format!(
                "{} {rs1}, {rs2}, 1f\nnot {rd}, {rd}\n1:",
                one_of("beq bne blt bge bltu bgeu")
            ),
            14 => one_of("jal\tRD,1f la\tx5,1f+1;jalr\tRD,x5").replace("RD", &rd) + "\nunimp\n1:",
            _ => one_of("rdcycle\tRD rdcycleh\tRD fence").replace("RD", &rd),
        };
        text += &format!("{line}\nsw {rd}, 0(x4)\naddi x4, x4, 4\n");
    }
    text
}

#[test]
fn on_random_instructions() {
    (0..4).for_each(on_a_random_stream);
}

fn on_a_random_stream(seed: u64) {
    /// The assembler's time grows with the square of this.
    const COUNT: usize = 600;
    let stream = random_instructions(&mut fastrand::Rng::with_seed(seed), COUNT);
    let clobbers: Vec<String> = (5..32).map(|register| format!("\"x{register}\"")).collect();
    let source = format!(
        "#include <unistd.h>\nint scratch[64], results[{COUNT}];\n\
         static void stream(void) {{ __asm__ volatile({:?} ::: {}, \"memory\"); }}\n\
         int main(void) {{ stream(); return write(1, results, sizeof results) < 0; }}",
        format!("la x3, scratch\nla x4, results\n{stream}"),
        clobbers.join(", ")
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.c"), source).unwrap();
    let run = on_both(
        &build("clang-19", folder.path().join("p.c"), false).firmware,
        &Input::default(),
    );
    assert_eq!((run.ending, run.output.len()), (Ending::Exit(0), 4 * COUNT));
}

#[test]
fn on_compiled_c_with_and_without_probes() {
    let Built {
        toolchain,
        loaded,
        firmware,
    } = build("clang-19", program("control.c"), false);
    let probed = Firmware::build_probed(&toolchain, &loaded, &Board::simulated()).unwrap();
    for seed in 0..3 {
        let [plain, probed] =
            [&firmware, &probed].map(|firmware| on_both(firmware, &random_input(seed, 3)));
        assert!(matches!(plain.ending, Ending::Exit(_)) && plain.probes.is_empty());
        assert!(probed.output == plain.output && probed.probes.len() > 50);
    }
}

#[test]
fn on_faults() {
    let source = r#"int words[2];
        int main(int argc, char **argv) {
          if (argc == 1) return *(int *)((char *)words + argc);
          if (argc == 2) return *(int *)(argc - 2);
          if (argc == 3) *(char *)"constant" = 0;
          __builtin_trap();
        }"#;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.c"), source).unwrap();
    let firmware = build("clang-19", folder.path().join("p.c"), false).firmware;
    for (count, fault) in (1..).zip(["misaligned", "null pointer", "read-only", "trap"]) {
        let input = Input {
            arguments: vec![Vec::new(); count],
            ..Input::default()
        };
        let ending = on_both(&firmware, &input).ending;
        assert!(
            matches!(&ending, Ending::Fault(what) if what.contains(fault)),
            "{ending:?}"
        );
    }
}
