//! The graph of other compilers' firmware, against what `objdump` finds with the help of the symbols.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use lodestone_device::binary::{Binary, ControlFlow, Cpu, Flow};

const ARM: &str = "arm-none-eabi";
const RISC_V: &str = "riscv64-unknown-elf";

fn run(folder: &Path, line: &str) -> String {
    let words: Vec<&str> = line.split_whitespace().collect();
    let output = Command::new(words[0])
        .args(&words[1..])
        .current_dir(folder)
        .output();
    let output = output.unwrap_or_else(|error| panic!("{}: {error}; see scripts/setup", words[0]));
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Builds `f.elf`, `f.hex` and `f.bin`. `compiler` compiles, and the target's GCC links.
fn build(cpu: Cpu, compiler: &str, level: &str) -> (tempfile::TempDir, &'static str) {
    let (tools, flags) = match cpu {
        Cpu::Rv32 => (RISC_V, "-march=rv32imac -mabi=ilp32".to_string()),
        _ => (ARM, format!("-mcpu={cpu} -mthumb")),
    };
    let compiler = match (compiler, cpu) {
        ("gcc", _) => format!("{tools}-gcc"),
        (_, Cpu::Rv32) => "clang-19 --target=riscv32".into(),
        _ => format!("clang-19 --target={ARM} -fshort-enums"),
    };
    let folder = tempfile::tempdir().unwrap();
    for name in ["firmware.c", "memory.ld"] {
        let source = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
            .join("tests/binary")
            .join(name);
        std::fs::copy(source, folder.path().join(name)).unwrap();
    }
    for line in [
        format!("{compiler} {flags} {level} -gdwarf-4 -ffunction-sections -c firmware.c"),
        format!("{tools}-gcc {flags} -nostdlib -T memory.ld firmware.o -lgcc -o f.elf"),
        format!("{tools}-objcopy -O ihex f.elf f.hex"),
        format!("{tools}-objcopy -O binary f.elf f.bin"),
    ] {
        run(folder.path(), &line);
    }
    (folder, tools)
}

/// The addresses of the instructions that `objdump` lists, and of those among them that may be padding.
fn disassemble(folder: &Path, tools: &str) -> [BTreeSet<u32>; 2] {
    let [mut all, mut padding] = [BTreeSet::new(), BTreeSet::new()];
    for line in run(folder, &format!("{tools}-objdump -d f.elf")).lines() {
        if let [address, bytes, mnemonic, ..] =
            line.split('\t').map(str::trim).collect::<Vec<_>>()[..]
            && let Ok(address) = u32::from_str_radix(address.trim_end_matches(':'), 16)
            && !mnemonic.starts_with('.')
        {
            all.insert(address);
            padding.extend(
                (mnemonic.starts_with("nop") || ["0000", "d4d4"].contains(&bytes))
                    .then_some(address),
            );
        }
    }
    [all, padding]
}

fn addresses(flow: &ControlFlow) -> BTreeSet<u32> {
    flow.nodes
        .iter()
        .map(|node| node.instruction.address)
        .collect()
}

fn graph(binary: &Binary) -> ControlFlow {
    ControlFlow::discover(binary, &[]).unwrap().0
}

#[test]
fn all_code_is_found_without_symbols() {
    for cpu in [Cpu::CortexM0, Cpu::CortexM3, Cpu::CortexM4, Cpu::Rv32] {
        for (compiler, level) in [
            ("gcc", "-O0"),
            ("gcc", "-O2"),
            ("gcc", "-Os"),
            ("clang", "-O0"),
            ("clang", "-O2"),
        ] {
            let (folder, tools) = build(cpu, compiler, level);
            let [all, padding] = disassemble(folder.path(), tools);
            let read =
                |name: &str, cpu, base| Binary::read(&folder.path().join(name), cpu, base).unwrap();
            let elf = read("f.elf", None, None);
            assert_eq!(elf.cpu, cpu);
            let hex = read("f.hex", Some(cpu), None);
            assert_eq!(
                addresses(&graph(&hex)),
                addresses(&graph(&read("f.bin", Some(cpu), Some(0x800_0000))))
            );
            for flow in [graph(&elf), graph(&hex)] {
                let (found, build) = (addresses(&flow), format!("{cpu} {compiler} {level}"));
                let missed: Vec<_> = all
                    .difference(&found)
                    .filter(|at| !padding.contains(at))
                    .collect();
                let invented: Vec<_> = found.difference(&all).collect();
                assert!(
                    missed.is_empty() && invented.is_empty(),
                    "{build}: missed {missed:x?}, invented {invented:x?}"
                );
                let handler = |&at: &u32| {
                    &elf.symbols.functions[&flow.nodes[at as usize].instruction.address]
                };
                assert_eq!(
                    flow.handlers.iter().map(handler).collect::<Vec<_>>(),
                    ["on_timer"],
                    "{build}"
                );
            }
        }
    }
}

#[test]
fn inlined_code_has_its_own_function_and_line() {
    let (folder, _) = build(Cpu::CortexM4, "gcc", "-O2");
    let binary = Binary::read(&folder.path().join("f.elf"), None, None).unwrap();
    let places = binary
        .symbols
        .places(addresses(&graph(&binary)).into_iter());
    let inlined = places
        .iter()
        .flatten()
        .find(|place| place.function.as_deref() == Some("scramble"))
        .unwrap();
    assert!(inlined.file.ends_with("firmware.c"));
    assert_eq!(inlined.line, 5);
}

#[test]
fn a_run_gets_back_what_an_it_block_skipped_and_must_follow_the_code() {
    let (folder, _) = build(Cpu::CortexM4, "gcc", "-O2");
    let binary = Binary::read(&folder.path().join("f.elf"), None, None).unwrap();
    let flow = graph(&binary);
    let it = flow
        .nodes
        .iter()
        .position(|node| node.instruction.guards > 0)
        .unwrap();
    let address = |at: usize| flow.nodes[at].instruction.address;
    let (_, paths) = ControlFlow::discover(&binary, &[&[address(it), address(it + 2)]]).unwrap();
    assert_eq!(paths, [[it, it + 1, it + 2].map(|at| at as u32)]);

    let plain = (0..)
        .find(|&at| {
            flow.nodes[at..at + 3]
                .iter()
                .all(|node| node.instruction.flow == Flow::Next && !node.instruction.conditional)
        })
        .unwrap();
    let refusal = |run: Vec<u32>| {
        ControlFlow::discover(&binary, &[&run])
            .err()
            .unwrap()
            .to_string()
    };
    assert!(refusal(vec![address(plain), address(plain + 2)]).contains("cannot follow"));
    assert!(refusal(vec![0x900_0000]).contains("no instruction begins at 0x9000000"));
}

#[test]
fn a_file_that_lacks_something_says_what() {
    let (folder, _) = build(Cpu::CortexM0, "gcc", "-O2");
    let hex = std::fs::read_to_string(folder.path().join("f.hex")).unwrap();
    std::fs::write(
        folder.path().join("cut.hex"),
        hex.lines().take(3).collect::<Vec<_>>().join("\n"),
    )
    .unwrap();
    std::fs::write(
        folder.path().join("changed.hex"),
        hex.replacen(":10", ":11", 1),
    )
    .unwrap();
    for (name, cpu, cause) in [
        ("f.hex", None, "--core"),
        ("f.bin", Some(Cpu::CortexM0), "--load-address"),
        ("f.elf", Some(Cpu::Rv32), "not for rv32"),
        ("firmware.o", None, "object file"),
        ("cut.hex", Some(Cpu::CortexM0), "cut off"),
        ("changed.hex", Some(Cpu::CortexM0), "damaged"),
    ] {
        let message = Binary::read(&folder.path().join(name), cpu, None)
            .err()
            .unwrap()
            .to_string();
        assert!(message.contains(cause), "{name}: {message}");
    }
}
