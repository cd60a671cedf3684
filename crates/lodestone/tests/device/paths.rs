//! The path that is read off the addresses is the one that the program takes.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use lodestone_device::{Board, Core, Ending, Exit, Firmware, Run};
use lodestone_frontend::to_assembly;

use crate::{Built, build, program, random_input, run};

const PROBE: &str = r#"#include <stdio.h>
void block_probe(int function, int block) { fprintf(stderr, "%d %d\n", function, block); }"#;

/// The module's text for i386 with a call at the start of each block, and the functions' names.
fn with_probes(assembly: &str) -> (String, Vec<String>) {
    let (mut text, mut functions) = (String::new(), Vec::new());
    let (mut block, mut is_due) = (0, false);
    for line in assembly.lines().filter(|line| !line.starts_with("target ")) {
        if is_due && !line.contains(" = phi ") {
            text += &format!(
                "  call void @block_probe(i32 {}, i32 {block})\n",
                functions.len() - 1
            );
            (block, is_due) = (block + 1, false);
        }
        if line.starts_with("define ") {
            functions.push(
                line.split(['@', '('])
                    .nth(line[..line.find('@').unwrap()].matches('(').count() + 1)
                    .unwrap()
                    .to_owned(),
            );
            (block, is_due) = (0, true);
        }
        is_due |= line.contains("; preds = ") || line.contains("; No predecessors");
        text += &line.replace("\"target-", "\"was-target-");
        text += "\n";
    }
    (text + "declare void @block_probe(i32, i32)\n", functions)
}

fn matches_a_native_run(built: &Built) {
    let (text, functions) =
        with_probes(&to_assembly(&built.toolchain, &built.loaded.bitcode).unwrap());
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    // glibc's jmp_buf is the bigger.
    fs::write(path("p.ll"), text.replace("[14 x i32]", "[64 x i32]")).unwrap();
    fs::write(path("probe.c"), PROBE).unwrap();
    let mut compiler = Command::new(built.toolchain.clang());
    compiler.args([
        "-m32", "-msse2", "-no-pie", "-w", "p.ll", "probe.c", "-o", "native",
    ]);
    assert!(compiler.current_dir(&folder).status().unwrap().success());

    let graph = built.firmware.graph();
    for seed in 0..8 {
        let input = random_input(seed, 6 * seed as usize);
        fs::write(path("stdin"), &input.stdin).unwrap();
        let mut native = Command::new(path("native"));
        native.args(
            input.arguments[1..]
                .iter()
                .map(|word| OsStr::from_bytes(word)),
        );
        let native = native
            .stdin(fs::File::open(path("stdin")).unwrap())
            .output()
            .unwrap();
        let label = |line: &str| {
            let (function, block) = line.split_once(' ').unwrap();
            format!("{}.b{block}", functions[function.parse::<usize>().unwrap()])
        };
        let expected: Vec<String> = String::from_utf8(native.stderr)
            .unwrap()
            .lines()
            .map(label)
            .collect();

        let run = run(Core::BuiltIn, &built.firmware, &input);
        let path: Vec<&str> = run
            .path(graph)
            .map(|block| &*graph.blocks[block as usize].label)
            .collect();
        assert_eq!(
            run.ending,
            Ending::Exit(native.status.code().unwrap() as u8)
        );
        assert_eq!(
            String::from_utf8_lossy(&run.output),
            String::from_utf8_lossy(&native.stdout)
        );
        assert_eq!(path, expected, "seed {seed}");
        follows_the_graph(&built.firmware, &run);
    }
}

fn follows_the_graph(firmware: &Firmware, run: &Run) {
    let graph = firmware.graph();
    for pair in run.steps.windows(2) {
        let [from, to] = [0, 1].map(|index| graph.segment_at(pair[index].address).unwrap());
        if pair[0].address + 4 < from.address + 4 * from.words.len() as u32 {
            assert_eq!(pair[1].address, pair[0].address + 4);
            continue;
        }
        let allowed = match &from.exit {
            Exit::Next(next) => vec![*next],
            Exit::Branch { taken, otherwise } => vec![*taken, *otherwise],
            Exit::Jump(targets)
            | Exit::Call {
                callees: targets, ..
            } => targets.clone(),
            Exit::Return => continue,
            Exit::Halt => Vec::new(),
        };
        assert!(
            allowed
                .iter()
                .any(|&next| graph.segments[next as usize] == *to),
            "{from:x?} leads to {to:x?}"
        );
    }
}

#[test]
fn the_path_is_that_of_a_native_run_with_probes() {
    matches_a_native_run(&build("clang-19", program("control.c"), false));
}

#[test]
fn so_it_is_when_optimised() {
    matches_a_native_run(&build("clang-19", program("control.c"), true));
}

#[test]
fn so_it_is_with_the_oldest_clang() {
    matches_a_native_run(&build("clang-14", program("control.c"), false));
}

#[test]
fn the_traced_image_is_that_of_a_plain_build() {
    for optimise in [false, true] {
        let Built {
            toolchain,
            loaded,
            firmware,
        } = build("clang-19", program("control.c"), optimise);
        assert!(
            firmware.rom()
                == Firmware::plain_rom(&toolchain, &loaded, &Board::simulated()).unwrap()
        );
    }
}
