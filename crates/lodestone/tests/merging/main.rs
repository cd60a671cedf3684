//! Merging through the command: the paper's examples, budgets, and generated loop programs.

mod examples;
mod generated;
mod joins;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

struct Run {
    summary: Value,
    messages: String,
    folder: PathBuf,
    _scratch: tempfile::TempDir,
}

/// Explores a program with one worker.
fn explore(source: &str, options: &str) -> Run {
    let scratch = tempfile::tempdir().unwrap();
    let (program, folder) = (scratch.path().join("program.c"), scratch.path().join("out"));
    std::fs::write(&program, source).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lodestone"));
    command
        .arg("run")
        .arg(&program)
        .arg("-o")
        .arg(&folder)
        .args(["-j1", "--max-time=60s"])
        .args(options.split(' '));
    let output = command.output().unwrap();
    let messages = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        matches!(output.status.code(), Some(0 | 1)),
        "{options}\n{source}\n{messages}"
    );
    let summary =
        serde_json::from_slice(&std::fs::read(folder.join("summary.json")).unwrap()).unwrap();
    Run {
        summary,
        messages,
        folder,
        _scratch: scratch,
    }
}

fn subject(name: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../../bench/subjects")
            .join(name),
    )
    .unwrap()
}

impl Run {
    fn completed(&self) -> u64 {
        assert_eq!(self.summary["complete"], true, "{}", self.messages);
        self.summary["paths"]["completed"].as_u64().unwrap()
    }

    fn bugs(&self) -> Vec<(u64, &str)> {
        let bugs = self.summary["bugs"].as_array().unwrap().iter();
        let mut bugs: Vec<_> = bugs
            .map(|bug| (bug["line"].as_u64().unwrap(), bug["kind"].as_str().unwrap()))
            .collect();
        bugs.sort_unstable();
        bugs
    }

    /// The last bytes of each test.
    fn inputs<const LENGTH: usize>(&self) -> Vec<[u8; LENGTH]> {
        let files = self.folder.read_dir().unwrap();
        files
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().is_some_and(|kind| kind == "ktest"))
            .map(|path| *std::fs::read(path).unwrap().last_chunk().unwrap())
            .collect()
    }

    fn replays(&self) -> bool {
        Command::new(env!("CARGO_BIN_EXE_lodestone"))
            .arg("replay")
            .arg(&self.folder)
            .output()
            .unwrap()
            .status
            .success()
    }
}
