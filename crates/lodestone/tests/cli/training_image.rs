//! Training images of firmware that gcc has built, and that firmware on QEMU.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::sandbox::{LODESTONE, Sandbox, repository};

/// The labels say which instructions ran. `main` is an endless loop around a peripheral.
const LOCK: &str = r#"
#define PORT (*(volatile int *)0x40001000)
#define APART __attribute__((noipa))
#ifdef __clang__
#define LABEL(name)
#else
#define LABEL(name) __asm__ volatile(#name ": nop")
#endif
volatile int count;
APART int receive(void) { return PORT + count; }
APART void start(void) { LABEL(started); count = 0; }
APART void handle(int key) {
  if (key == 0x5eec) { LABEL(handled); count++; }
  if (key & 1) { PORT = key; LABEL(stored); }
}
int main(void) {
  for (start();;)
    if (receive() == 'o' && receive() == 'k') { LABEL(opened); count--; }
}"#;

fn build(core: &str, source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", source);
    let board = repository("bench/subjects/trace/firmware");
    std::os::unix::fs::symlink(board, sandbox.path("board")).unwrap();
    sandbox
        .tool("sh", &format!("board/build {core} p.c p.elf"))
        .exits(0);
    sandbox
}

fn binutil(sandbox: &Sandbox, core: &str, name: &str, line: &str) -> String {
    let prefix = if core == "rv32imc" {
        "riscv64-unknown-elf"
    } else {
        "arm-none-eabi"
    };
    sandbox
        .tool(&format!("{prefix}-{name}"), line)
        .exits(0)
        .stdout
}

fn address_of(sandbox: &Sandbox, core: &str, label: &str) -> u32 {
    let symbols = binutil(sandbox, core, "nm", "p.elf");
    let line = symbols
        .lines()
        .find(|line| line.ends_with(&format!(" {label}")));
    u32::from_str_radix(&line.unwrap()[..8], 16).unwrap()
}

fn executed(sandbox: &Sandbox, folder: &str) -> Vec<u32> {
    let text = sandbox.read(&format!("{folder}/training.executed"));
    let words = text.split_whitespace();
    words
        .map(|word| u32::from_str_radix(word, 16).unwrap())
        .collect()
}

/// Of one of the benchmark's programs, which serves requests that training never saw.
fn check_accuracy(core: &str, program: &str, requests: &str) -> Sandbox {
    let source = fs::read_to_string(repository(&format!("bench/subjects/trace/{program}.c")));
    let sandbox = build(core, &source.unwrap());
    sandbox.write("requests", requests);
    let trace = |line: &str| sandbox.lodestone(&format!("trace {line}")).exits(0);
    trace(
        "firmware p.elf p.c board/board.c board/library.c -I board/include -Dmain=program --simulate -o image",
    );
    trace("train --firmware image image/training.sigmf-meta -o model");
    let captured = trace("capture p.elf --load mailbox=requests --from main --until idle -o run");
    assert!(
        !captured.stdout.contains(" 0 interrupts"),
        "{}",
        captured.stdout
    );
    trace("predict model run.sigmf-meta -o predicted --details details.json");
    let score = trace("score run.executed predicted --model model").stdout;
    for line in score.lines().take(2) {
        let accuracy: f64 = line.split([' ', '%']).nth(1).unwrap().parse().unwrap();
        assert!(accuracy >= 99.0, "{score}");
    }
    assert!(sandbox.read("details.json").contains(r#""simulated""#));
    sandbox
}

#[test]
fn a_cortex_m4_is_traced_from_its_training_image_alone() {
    let requests = "\0while (x1 <= 3.14) { return \"a b\" + on_time; } // note\n\0\0if (42 == y) int z = 9z @ 7 / 2;\nelse the quick brown fox++\0";
    let sandbox = check_accuracy("cortex-m4", "tokens", &requests.repeat(3));

    // The page of a prediction from rows has their waveform.
    let data = fs::read(sandbox.path("run.sigmf-data")).unwrap();
    let samples = data
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_le_bytes(bytes).to_string());
    let samples: Vec<String> = samples.collect();
    let rows = samples.chunks(5000).take(2).map(|row| row.join(",") + "\n");
    sandbox.write("rows.csv", String::from_iter(rows));
    sandbox
        .lodestone(
            "trace predict model rows.csv --rows --sample-rate 96.5MHz -o rows --details rows.json",
        )
        .exits(0);
    let said = sandbox.lodestone("trace report rows.json").exits(0).stderr;
    assert!(!said.contains("no waveform"), "{said}");
}

#[test]
fn an_rv32imc_is_traced_from_its_training_image_alone() {
    let requests =
        "\0a3 a7 a1 a9 a4 l u2 r w a5 c0 g a2 a8 l r r u4 x w w a6 g l r c5 a0 r r l r\0";
    check_accuracy("rv32imc", "queue", &requests.repeat(4));
}

#[test]
fn a_binary_is_trained_on_from_a_recording_and_the_instructions_that_ran() {
    use lodestone::trace::{Activity, Model, Recordings, Training};

    let source = fs::read_to_string(repository("bench/subjects/trace/queue.c"));
    let sandbox = build("cortex-m4", &source.unwrap());
    let trace = |line: &str| sandbox.lodestone(&format!("trace {line}"));
    for (name, requests) in [
        ("train", "\0a3 a7 a1 r a9 a4 r r a5 a2 a8 r\0"),
        ("test", "\0a6 a2 r a0 a7 r r\0"),
    ] {
        sandbox.write("requests", requests.repeat(4));
        trace(&format!(
            "capture p.elf --load mailbox=requests --from main --until idle -o {name}"
        ))
        .exits(0);
    }
    let takes = "--recording train.sigmf-meta --executed train.executed -o model";
    trace(&format!("train p.elf {takes}"))
        .exits(0)
        .prints("On held-out samples");
    trace("coverage model")
        .exits(0)
        .prints("ways that they never went")
        .prints("p.c:");
    trace("predict model test -o path --addresses found").exits(0);
    let score = trace("score test.executed found --model model").stdout;
    let accuracy: f64 = score.split([' ', '%']).nth(1).unwrap().parse().unwrap();
    assert!(accuracy >= 98.0, "{score}");

    let (model, mut path) = (Model::read(sandbox.path("model")).unwrap(), Vec::new());
    let recordings = Recordings::new(sandbox.path("test.sigmf-meta"));
    let decoded = model.decode(&recordings, |stretch| match stretch.activity {
        Activity::Enter(block) => path.push(block.name),
        Activity::Unknown => path.push("(unknown)"),
        _ => {}
    });
    decoded.unwrap();
    assert!(sandbox.read("path").lines().eq(path));

    let other = build("cortex-m4", LOCK);
    let training =
        Training::new(other.path("p.elf")).take(recordings, sandbox.path("test.executed"));
    let refusal = training.train().unwrap_err();
    assert!(
        refusal.is_bad_input() && refusal.to_string().contains("is not a run of"),
        "{refusal}"
    );
}

#[test]
fn an_image_keeps_the_code_and_never_touches_a_peripheral() {
    for core in ["cortex-m0", "cortex-m4", "rv32imc"] {
        let sandbox = build(core, LOCK);
        sandbox
            .lodestone("trace firmware p.elf p.c -Dmain=program --max-time 2s -o image")
            .exits(0)
            .prints("receive, program");
        let ran: HashSet<u32> = executed(&sandbox, "image").into_iter().collect();
        let labels = ["handled", "stored", "opened"];
        let reached = labels.map(|label| ran.contains(&address_of(&sandbox, core, label)));
        assert_eq!(reached, [true, false, false], "{core}");

        binutil(
            &sandbox,
            core,
            "objcopy",
            "-O binary --gap-fill 255 p.elf deployed",
        );
        binutil(
            &sandbox,
            core,
            "objcopy",
            "-I ihex -O binary image/training.hex from-hex",
        );
        let [deployed, image, from_hex] = ["deployed", "image/training.bin", "from-hex"]
            .map(|name| fs::read(sandbox.path(name)).unwrap());
        let changed = if core == "rv32imc" { 4 } else { 64 };
        assert!(
            image[changed..deployed.len()] == deployed[changed..] && image == from_hex,
            "{core}"
        );
    }
}

#[test]
fn stubs_let_an_endless_loop_run() {
    for core in ["cortex-m0", "cortex-m4", "rv32imc"] {
        let sandbox = build(core, LOCK);
        sandbox
            .lodestone(
                "trace firmware p.elf p.c -Dmain=program --max-time 2s --stub receive -o image",
            )
            .exits(0);
        let ran = executed(&sandbox, "image");
        let reached =
            ["opened", "receive"].map(|label| ran.contains(&address_of(&sandbox, core, label)));
        assert_eq!(reached, [true, false], "{core}");
    }
}

/// The board is a QEMU of the test's own, which is given the file that a user would program.
#[test]
fn a_board_runs_its_trigger_and_then_what_the_image_lists() {
    let sandbox = build("cortex-m4", LOCK);
    sandbox
        .lodestone("trace firmware p.elf --max-time 1s --max-size 2KiB --trigger start --stub start,receive -o image")
        .exits(0);
    let options = "-M netduinoplus2 -nodefaults -display none -icount shift=3 -singlestep \
        -device loader,file=image/training.hex -d exec,nochain -D /dev/stdout";
    let mut board = sandbox.command("qemu-system-arm", options);
    let mut board = board.stdout(Stdio::piped()).spawn().unwrap();
    let (listed, mut ran) = (executed(&sandbox, "image"), Vec::new());
    for line in BufReader::new(board.stdout.take().unwrap())
        .lines()
        .take(2 * listed.len() + 30_000)
    {
        match line.unwrap().split('/').nth(1) {
            Some(address) => ran.push(u32::from_str_radix(address, 16).unwrap()),
            // The last instruction was logged, and then put off.
            None => _ = ran.pop(),
        }
    }
    board.kill().unwrap();
    board.wait().unwrap();
    let started = address_of(&sandbox, "cortex-m4", "started");
    let trigger = ran.iter().position(|&address| address == started).unwrap();
    // The list has the driver's own return in the trigger's place.
    let first = trigger
        + ran[trigger..]
            .iter()
            .position(|&address| address == listed[1])
            .unwrap();
    assert!(ran[first..].starts_with(&listed[1..]));
}

#[test]
fn bad_requests_name_their_cause() {
    let sandbox = build("cortex-m4", LOCK);
    binutil(&sandbox, "cortex-m4", "objcopy", "-O ihex p.elf p.hex");
    binutil(&sandbox, "cortex-m4", "strip", "p.elf -o stripped.elf");
    sandbox.write("long", [1; 5000]);
    sandbox.write("newer/image.json", r#"{"format": 2}"#);
    for (line, cause) in [
        ("firmware p.hex -o image", "is not an ELF file"),
        ("firmware p.elf stripped.elf -o image", "are both firmware"),
        ("firmware stripped.elf -o image", "needs its symbols"),
        (
            "firmware p.elf --stub send -o image",
            "has no function `send`",
        ),
        (
            "firmware p.elf --driver-at 0x8000100 -o image",
            "behind the firmware",
        ),
        (
            "firmware p.elf --max-size 0.1KiB --max-time 1s -o image",
            "raise --max-size",
        ),
        ("firmware p.elf -o newer", "is not empty"),
        (
            "firmware p.c --trigger start -o image",
            "need the firmware's ELF file",
        ),
        ("capture p.elf --load mailbox=long -o run", "of 5,000 bytes"),
        (
            "capture p.elf --from handle --cycles 2000 -o run",
            "does not reach the start",
        ),
        ("train --firmware newer run.npy -o model", "has format 2"),
    ] {
        sandbox
            .lodestone(&format!("trace {line}"))
            .exits(2)
            .says(cause);
    }
}

#[test]
fn a_full_disk_does_not_block_a_retry() {
    let sandbox = build("cortex-m4", "int main(void) { for (;;); }");
    for line in [
        "capture p.elf --cycles 100000 -o run",
        "firmware p.elf --max-time 0.1s --driver-at 0x8040000 -o image",
    ] {
        // Writing past this size of a file fails as it does on a full disk.
        let limited = format!("trap '' XFSZ; ulimit -f 1000; exec {LODESTONE} trace {line}");
        let failed = sandbox.tool("sh", &format!("-c \"{limited}\""));
        assert!(matches!(failed.says("File too large").status, Some(2 | 3)));
        sandbox.lodestone(&format!("trace {line}")).exits(0);
    }
}
