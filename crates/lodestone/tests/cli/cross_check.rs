//! `--cross-check` agrees with Z3, and does not hide a solver that disagrees.

use crate::sandbox::Sandbox;

const SCAN: &str = "int main(void) {
  char text[5], copy[8] = {0};
  klee_make_symbolic(text, sizeof text, \"text\");
  text[4] = 0;
  size_t length = strlen(text);
  copy[text[0] & 3] = text[1];
  return copy[length] * 3 + 1 == text[2] / 4 ? puts(text) < 0 : 0;
}";

#[test]
fn z3_confirms_the_answers_of_every_mode() {
    let sandbox = Sandbox::with_program(SCAN);
    for line in ["run --merge none", "run --merge quantified", "cover"] {
        let run = sandbox.lodestone(&format!("{line} p.c -j1 --cross-check"));
        let run = run.exits(0).prints("none denied.");
        assert!(!run.stdout.contains("Cross-check: 0 "), "{}", run.stdout);
    }
}

#[test]
fn a_denial_of_either_kind_fails_the_run_and_keeps_the_query() {
    let sandbox = Sandbox::with_program(SCAN);
    for (truth, lie) in [("unsat", "sat"), ("sat", "unsat")] {
        sandbox.write("liar", format!("z3 -in | sed -u 's/^{truth}$/{lie}/'"));
        let line = format!("run p.c -j1 -o {lie} --cross-check --solver 'sh liar'");
        sandbox.lodestone(&line).exits(3).says("cannot be trusted");
        let again = sandbox.tool("z3", &format!("{lie}/disagreement.smt2"));
        assert_eq!(again.stdout.trim(), truth);
    }
}
