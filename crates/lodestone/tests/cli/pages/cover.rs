//! The report of `cover`: its verdict, its marker paths and the bugs of its fragments.

use super::NOTE;
use crate::browser::Browser;
use crate::sandbox::Sandbox;

#[test]
fn each_marker_path_shows_its_strategy() {
    let sandbox = Sandbox::new();
    let library = "int share(int total, int parts) {\n  if (total < 0)\n    __builtin_abort();\n  return total / parts;\n}\n";
    sandbox.write(
        "p.c",
        format!("{library}int main(int n) {{ return share(n + 3, n + 1); }}\n"),
    );
    sandbox.lodestone("cover p.c -o out").exits(0);
    let report = sandbox.lodestone("report out").exits(0);
    assert_eq!(report.prints("5 of 5 lines").stderr, "");
    assert!(
        sandbox
            .read("out/bugs.sarif")
            .contains(r#""level": "warning""#)
    );
    let mut browser = Browser::open(&sandbox.path("out/report.html"));
    assert_eq!(
        browser.text(".banner h2"),
        "Complete: every marker path is covered or proved infeasible."
    );
    browser.click(".strategies td a");
    let paths = browser.text(".steps");
    assert!(paths.contains("uExt") && paths.contains("4uInp"), "{paths}");
    browser.press("b");
    assert_eq!(browser.text(".row.current .line"), "3");
    assert!(
        browser
            .text("aside")
            .contains("only under unconstrained state")
    );
}

const HARD_TO_COVER: &str = r#"int same(int a) { return a; }
int skips(int a) {
  if (a == 5) {
    char unused[8];
    return same(unused[0] = 1);
  }
  return 10 / same(a);
}
int calls_kernel(int a) {
  if (a == 2)
    __asm__ volatile("syscall");
  return a;
}
int polls(volatile int *status) {
  if (*status == 1)
    if (*status == 2)
      return 1;
  return 0;
}
int loops(int divisor) {
  for (int i = 0; i < 250; i++) {}
  return 1 / divisor;
}
int recurses(int n) { return n ? recurses(n - 1) : 1 / n; }
int main(void) { return recurses(150); }
"#;

#[test]
fn the_page_says_what_is_missing() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", HARD_TO_COVER);
    (sandbox.lodestone("cover p.c -o out").exits(1)).prints("(the outer frames were not recorded)");
    sandbox.lodestone("report out").exits(0);
    let mut browser = Browser::open(&sandbox.path("out/report.html"));
    the_overview_explains_unreached_paths(&mut browser);
    a_path_marks_only_the_lines_that_ran(&mut browser);
    long_paths_and_stacks_say_that_they_are_cut(&mut browser);
}

fn the_overview_explains_unreached_paths(browser: &mut Browser) {
    assert_eq!(
        browser.text(".banner h2"),
        "Not complete: the strategies left 3 marker paths neither covered nor proved infeasible."
    );
    assert!(
        browser
            .text(".unreached p")
            .starts_with("The search gave up")
    );
    let reasons = browser.texts(".unreached td:last-child").join("\n");
    for reason in [
        "at line 11, which Lodestone cannot run. No covered path takes its branch at line 10 to line 11.",
        "It makes a second volatile read at line 16",
        "A case ends on its line 24, with division-by-zero.",
    ] {
        assert!(reasons.contains(reason), "{reasons}");
    }
    browser.click(".unreached a");
    assert!(browser.text(NOTE).contains("which Lodestone cannot run"));
    assert!(browser.text(".status").contains("would pass"));
}

/// Line 4 declares a variable, which the compiler allocates at the function's entry.
fn a_path_marks_only_the_lines_that_ran(browser: &mut Browser) {
    browser.press("fskips\n");
    let mut paths = browser.texts(".steps .wide");
    paths.retain(|lines| lines.contains('3'));
    paths.sort();
    assert_eq!(paths, ["3 → 5", "3 → 7"]);
    browser.press("2fdivision skips\n");
    assert_eq!(browser.texts(".row.accent .line"), ["1", "3"]);
}

fn long_paths_and_stacks_say_that_they_are_cut(browser: &mut Browser) {
    browser.press("floops\n");
    let steps = browser.texts(".steps .wide");
    assert_eq!(steps.len(), 201);
    assert!(
        steps[20].contains("(after 51 steps not shown)"),
        "{}",
        steps[20]
    );
    assert_eq!(browser.text("[data-line='21'] .chip"), "194 earlier steps");
    assert_eq!(browser.texts(".stack p"), ["loops at p.c:22"]);
    browser.press("frecurses\n");
    assert_eq!(
        browser.texts(".stack p"),
        [
            "recurses at p.c:24 (100 frames)",
            "The stack was deeper. Its outer frames were not recorded."
        ]
    );
}
