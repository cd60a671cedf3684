//! The HTML pages, used in a real browser as a person would use them.

use crate::browser::Browser;
use crate::sandbox::{Sandbox, repository};

const CURRENT: &str = ".row.current";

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
        browser.text(".banner"),
        "Complete: every path was explored."
    );
    browser.click(".bugs a");
    assert!(browser.text(CURRENT).contains(r"name[length] = '\0';"));
    assert!(browser.can_see(CURRENT));
    assert!(browser.text("aside pre").starts_with(r#"packet = "LS\"#));
    browser.click(".steps a");
    assert!(browser.text(CURRENT).contains("Start in main"));
    browser.press("j");
    assert!(browser.text(CURRENT).contains("Call decode_name"));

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

#[test]
fn each_marker_path_shows_its_strategy() {
    let sandbox = Sandbox::new();
    let library = "int share(int total, int parts) {\n  if (total < 0)\n    __builtin_abort();\n  return total / parts;\n}\n";
    sandbox.write(
        "p.c",
        format!("{library}int main(void) {{ return share(4, 2); }}\n"),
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
