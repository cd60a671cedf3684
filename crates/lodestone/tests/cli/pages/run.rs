//! The report of a run: its bugs, its source and its counts.

use super::{CURRENT, NOTE};
use crate::browser::Browser;
use crate::sandbox::{Sandbox, repository};

#[test]
fn a_bug_leads_to_its_line_by_mouse_and_by_keyboard() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "packet.c",
        std::fs::read(repository("examples/packet.c")).unwrap(),
    );
    sandbox.lodestone("run packet.c -o out").exits(1);
    sandbox.lodestone("report out").exits(0);
    let mut browser = Browser::open(&sandbox.path("out/report.html"));

    assert_eq!(
        browser.text(".banner h2"),
        "Complete: every path was explored."
    );
    assert_eq!(browser.texts(".banner li"), ["Not looked for: leak."]);
    browser.click(".bugs a");
    assert!(browser.text(CURRENT).contains(r"name[length] = '\0';"));
    assert!(browser.can_see(CURRENT));
    assert!(browser.text("aside pre").starts_with(r#"packet = "LS\"#));
    browser.click(".steps a");
    assert!(browser.text(NOTE).contains("Start in main"));
    browser.press("j");
    assert!(browser.text(NOTE).contains("Call decode_name"));

    browser.press("1");
    assert!(browser.can_see(".tiles .tile"));
    browser.press("b");
    assert_eq!(browser.text(".row.current .line"), "23");

    let background = "getComputedStyle(document.body).backgroundColor";
    browser.prefer_scheme("light");
    let light = browser.evaluate(background);
    browser.prefer_scheme("dark");
    assert_ne!(browser.evaluate(background), light);
    browser.press("t");
    assert_eq!(browser.evaluate(background), light);
}

#[test]
fn markup_in_the_program_stays_text() {
    let markup = "</script><img src=x onerror=window.ran=1><!--";
    let sandbox = Sandbox::new();
    let name = format!("a{markup}\x1b[2J.c");
    sandbox.write(
        &name,
        format!(
            "#include <klee/klee.h>\nint main(void) {{\n  if (klee_int(\"{markup}\") == 3)\n    \
             klee_report_error(\"f\", 1, \"{markup}\\033[2J\", \"x\");\n}}\n"
        ),
    );
    for line in [&format!("run '{name}' -o out"), "show out", "report out"] {
        let mut command = sandbox.command(crate::sandbox::LODESTONE, line);
        let output = command
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", "1")
            .output()
            .unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains("out") && !said.contains("\x1b[2J"), "{said}");
    }
    let mut browser = Browser::open(&sandbox.path("out/report.html"));
    assert!(browser.text(".files a").contains(markup));
    browser.click(".bugs a");
    for selector in [
        "aside h2",
        "aside pre",
        ".toolbar .name",
        ".row.current .text",
    ] {
        assert!(browser.text(selector).contains(markup), "{selector}");
    }
    assert_eq!(browser.evaluate("!$('img') && !window.ran"), true);
}

#[test]
fn a_hundred_thousand_lines_need_only_a_screenful_of_rows() {
    let filler = "/* Nothing happens on this line. */\n".repeat(98);
    let functions: String = (0..1000)
        .map(|index| format!("int f{index}(int x) {{\n{filler}  return 1000 / (x - {index}); }}\n"))
        .collect();
    let sandbox = Sandbox::with_program("");
    let main = "int klee_int(const char *);\nint main(void) { return f999(klee_int(\"x\")); }\n";
    sandbox.write("p.c", functions + main);
    sandbox.lodestone("run p.c -o out").exits(1);
    sandbox.lodestone("report out").exits(0);
    let mut browser = Browser::open(&sandbox.path("out/report.html"));
    browser.click(".bugs a");
    assert_eq!(browser.text(".row.current .line"), "100000");
    assert!(browser.can_see(CURRENT));
    browser.press("3/f500(\n");
    assert_eq!(browser.text(".row.current .line"), "50001");
    assert!(browser.can_see(".row.current.bad"));
    assert_eq!(
        browser.evaluate("document.querySelectorAll('.row').length < 400"),
        true
    );
}

const CONDITIONS: &str = r#"int klee_int(const char *);
int main(void) {
  int a = klee_int("a"), b = klee_int("b"), n = 0;
  if (/* é */ a > 0 && b != ')' && (a | 1) < 0)
    return 1;
  if (!(a == a) && b == 2) n = 7;
  while (n < 2 && n != 5)
    n++;
  if (n > 0)
    if (n > 9)
      return 2;
  return n;
}
"#;

#[test]
fn a_line_says_which_of_its_conditions_was_missed() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", CONDITIONS);
    sandbox.lodestone("run p.c --tests all -o out").exits(0);
    sandbox.lodestone("report out").exits(0);
    let mut browser = Browser::open(&sandbox.path("out/report.html"));
    browser.press("3n");
    assert_eq!(browser.text(".row.current .chip"), "5 of 6 branches");
    assert_eq!(
        browser.texts(".row.current .missed").concat(),
        "(a | 1) < 0"
    );
    assert_eq!(
        browser.texts(".note"),
        ["(a | 1) < 0 went to line 6 (1×), never to line 5."]
    );
    let status = browser.text(".status");
    assert!(
        status.contains("a > 0 went to b != ')' (2×), to line 6 (1×)."),
        "{status}"
    );
    browser.press("n");
    assert_eq!(
        browser.texts(".note"),
        [
            "a == a went to line 7 (3×), never to b == 2.",
            "b == 2 was never tested."
        ]
    );
    browser.press("j");
    let status = browser.text(".status");
    assert!(
        status.contains("The whole condition went to line 8 (6×), to line 9 (3×)."),
        "{status}"
    );
    browser.press("nn");
    assert_eq!(
        browser.texts(".note"),
        ["n > 9 went to line 12 (3×), never to line 11."]
    );

    // The same folder, as if time had run out, has advice that names a command.
    let mut summary = sandbox.summary("out");
    (summary["stop"], summary["complete"]) = ("time".into(), false.into());
    sandbox.write("out/summary.json", summary.to_string());
    sandbox.lodestone("report out").exits(0);
    browser.reload();
    browser.press("1");
    assert_eq!(browser.texts(".banner li code"), ["lodestone cover"]);
    assert!(!browser.text(".banner").contains('`'));
}

/// The jump that ends the inner `if` has no line of its own, and comes after the code of line 8.
const WITHOUT_INPUTS: &str = "int main(void) {
  int n = 1;
  if (n == 0)
    n = 2;
  else if (n == 1)
    n = 0;
  else
    n = 4;
  return n;
}
";

#[test]
fn a_run_without_inputs_says_so_and_marks_only_the_lines_that_ran() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", WITHOUT_INPUTS);
    sandbox.lodestone("run p.c -o out").exits(0);
    sandbox.lodestone("report out").exits(0);
    let mut browser = Browser::open(&sandbox.path("out/report.html"));
    assert!(
        browser
            .text(".banner li")
            .starts_with("Nothing was symbolic, so the program ran once")
    );
    browser.press("3");
    assert_eq!(browser.texts(".row.bad .line"), ["4", "8"]);
}
