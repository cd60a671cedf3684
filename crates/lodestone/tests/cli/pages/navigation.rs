//! Getting around a report: its lists, its history, its search and a narrow window.

use super::{CURRENT, NOTE};
use crate::browser::Browser;
use crate::sandbox::Sandbox;

const DEEP: &str =
    "vendor/third_party/a_library_with_a_long_name/source/portable/arithmetic_helpers.c";

const MAIN: &str = "int klee_int(const char *), share(int);
int main(void) {
  int parts = klee_int(\"parts\");
  if (parts == 7)
    __builtin_abort();
  return share(parts);
}
";

#[test]
fn a_report_of_two_files_is_easy_to_get_around() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", MAIN);
    let (filler, remark) = ("\n".repeat(200), "and so on ".repeat(30));
    let share = format!("int share(int parts) {{{filler}  return 100 / parts; /* {remark}*/\n}}\n");
    sandbox.write(DEEP, share + "int unused(void) { return 0; }\n");
    sandbox
        .lodestone(&format!("run p.c {DEEP} -o out"))
        .exits(1);
    sandbox.lodestone("report out").exits(0);
    let mut browser = Browser::open(&sandbox.path("out/report.html"));
    only_another_item_adds_to_the_history(&mut browser);
    lists_are_filtered_and_ordered_and_leave_the_keys_alone(&mut browser);
    the_current_step_leads_back_to_its_line(&mut browser);
    search_lists_and_marks_the_matches_of_all_files(&mut browser);
    a_narrow_window_cuts_and_shrinks_nothing(&mut browser);
}

fn only_another_item_adds_to_the_history(browser: &mut Browser) {
    browser.press("b");
    let length = browser.evaluate("history.length");
    browser.click(".steps a");
    browser.press("jjk");
    assert_eq!(browser.address(), "#bug/0/1");
    assert_eq!(browser.evaluate("history.length"), length);
    browser.press("b");
    browser.back();
    assert_eq!(browser.address(), "#bug/0/1");
    assert!(browser.text(NOTE).starts_with("2 · "));
    browser.back();
    assert!(browser.can_see(".tiles .tile"));
}

fn lists_are_filtered_and_ordered_and_leave_the_keys_alone(browser: &mut Browser) {
    browser.press("3");
    assert_eq!(browser.texts(".chooser .wide"), ["p.c", DEEP]);
    browser.choose(".chooser select", "Most lines not run");
    assert_eq!(browser.texts(".chooser .wide"), [DEEP, "p.c"]);
    browser.press("2");
    browser.choose(".chooser select", "By kind");
    assert_eq!(browser.text(".chooser .wide"), "abort in main at p.c:5");
    browser.evaluate("void (window.kept = [$('.chooser a'), $('.steps a')])");
    let before = browser.address();
    browser.press("k");
    assert_ne!(browser.address(), before);
    assert_eq!(browser.evaluate("kept.every((it) => it.isConnected)"), true);

    browser.press("fdivision\n");
    assert_eq!(browser.text(".chooser p"), "Showing 1 of 2 bugs.");
    assert_eq!(browser.text(".row.current .line"), "201");
    browser.press("k");
    assert!(browser.text(NOTE).contains("Call share"));
    browser.press("j");
}

fn the_current_step_leads_back_to_its_line(browser: &mut Browser) {
    browser.evaluate("$('.code').scrollTop = 0");
    assert!(!browser.can_see(CURRENT));
    browser.click(".steps [aria-current]");
    assert!(browser.can_see(CURRENT));
}

fn search_lists_and_marks_the_matches_of_all_files(browser: &mut Browser) {
    browser.press("1/SHARE(");
    assert!(
        browser
            .text(".matches p")
            .starts_with("3 lines in 2 files.")
    );
    assert_eq!(
        browser.texts(".matches a")[2],
        format!("{DEEP}:1  int share(int parts) {{")
    );
    browser.press("\n\n");
    assert_eq!(browser.text(".row.current .line"), "6");
    assert_eq!(browser.text(".row.current .found"), "share(");
    browser.press("\n");
    assert_eq!(browser.text(".toolbar .name"), DEEP);
    browser.click(".matches a");
    assert_eq!(browser.address(), "#source/0/1");
    browser.press("/[\n");
    assert_eq!(browser.text(".matches p"), "No file has “[”.");
    browser.press("\x1b");
    assert!(!browser.can_see(".matches"));
}

fn a_narrow_window_cuts_and_shrinks_nothing(browser: &mut Browser) {
    browser.resize(380, 800);
    browser.press("1");
    assert_eq!(
        browser.evaluate("$('.chart text').getBoundingClientRect().height >= 11"),
        true
    );
    assert_eq!(
        browser.evaluate("$('.chart').scrollWidth == $('.chart').clientWidth"),
        true
    );
    browser.press("b");
    assert_eq!(browser.text(".toolbar .name"), DEEP);
    assert!(browser.text(NOTE).ends_with("division by zero"));
    for selector in [".toolbar .name", NOTE] {
        assert!(browser.is_uncut(selector), "{selector}");
    }
    assert_eq!(
        browser.evaluate("[...document.querySelectorAll('.quote')].every((it) => it.scrollWidth == it.clientWidth)"),
        true
    );
}
