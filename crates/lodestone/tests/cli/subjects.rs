//! The small benchmark programs have exactly the paths that KLEE finds in them.

use serde_json::json;

use crate::sandbox::{Sandbox, repository};

fn check(name: &str, completed: u64, failed: u64) {
    let sandbox = Sandbox::new();
    let source = format!(
        "'{}'",
        repository(&format!("bench/subjects/small/{name}.c")).display()
    );
    sandbox.compile(&source);
    for (index, (input, jobs)) in [(&*source, 1), (&*source, 2), ("p.bc", 1), ("p.bc", 2)]
        .iter()
        .enumerate()
    {
        let line = format!("run {input} --merge none -j {jobs} -o {index}");
        sandbox.lodestone(&line).exits((failed > 0).into());
        let summary = sandbox.summary(&index.to_string());
        assert_eq!(
            summary["paths"],
            json!({"completed": completed, "failed": failed}),
            "{line}"
        );
        assert_eq!(summary["complete"], true, "{line}");
    }
    sandbox.lodestone("replay 0").exits(0);
}

#[test]
fn calculator() {
    check("calculator", 51_724, 27_898);
}

#[test]
fn concrete() {
    check("concrete", 2, 0);
}

#[test]
fn hashtable() {
    check("hashtable", 395, 0);
}

#[test]
fn lexer() {
    check("lexer", 65_536, 0);
}

#[test]
fn sort() {
    check("sort", 720, 0);
}

#[test]
fn wildcard() {
    check("wildcard", 5931, 0);
}
