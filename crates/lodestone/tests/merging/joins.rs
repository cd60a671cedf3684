//! Programs that are no scans: their paths join, and what differs becomes a choice.

use crate::explore;

const HEADERS: &str =
    "#include <assert.h>\n#include <klee/klee.h>\n#include <stdlib.h>\n#include <string.h>\n";

#[test]
fn a_variable_that_nothing_reads_keeps_no_paths_apart() {
    // The position is in memory, so that words there are hot.
    let source = "#include <klee/klee.h>
        static int kind, at;
        int main(void) {
          char text[12];
          klee_make_symbolic(text, sizeof text, \"text\");
          for (; at < 12; at++) {
            if (text[at] == 'a') kind = 1;
            else if (text[at] == 'b') kind = 2;
            else break;
          }
          return at > 3;
        }";
    let run = explore(source, "--merge=quantified --check-merges --show-merges");
    assert_eq!(run.completed(), 2);
    assert!(
        run.messages.contains("after 12 incremental merges"),
        "{}",
        run.messages
    );
}

#[test]
fn a_loop_that_counts_and_converts_stays_linear() {
    let source = "int main(void) {
          char text[60], lower[60]; int lines = 0;
          klee_make_symbolic(text, sizeof text, \"text\");
          for (int i = 0; i < 60; i++) {
            if (text[i] == '\\n') lines++;
            if (text[i] >= 'A' && text[i] <= 'Z') lower[i] = text[i] + 32; else lower[i] = text[i];
          }
          assert(lower[7] != 'Q');
          assert(lines != 41 || lower[59] != 'q' || text[59] == 'q');
          return 0;
        }";
    for mode in ["standard", "quantified", "auto"] {
        let run = explore(
            &format!("{HEADERS}{source}"),
            &format!("--merge={mode} --fuzz=off"),
        );
        assert!(run.completed() < 10, "{mode}");
        assert_eq!(run.bugs(), [(13, "assertion")]);
        assert!(run.replays());
    }
}

#[test]
fn short_branches_become_choices_and_each_side_has_a_test() {
    let source = "#include <klee/klee.h>
        #define SCORE(i) if (s[i] == 'a' + i || s[i] == 'A' + i) score += i + 1;
        int main(void) {
          char s[6]; int score = 0;
          klee_make_symbolic(s, 6, \"s\");
          SCORE(0) SCORE(1) SCORE(2) SCORE(3) SCORE(4) SCORE(5)
          if (score == 21) return 1;
          return 0;
        }";
    assert_eq!(explore(source, "--merge=none").completed(), 729);
    assert_eq!(explore(source, "--merge-without=branches").completed(), 729);
    let run = explore(source, "--check-merges");
    assert_eq!(run.completed(), 2);
    let inputs = run.inputs::<6>();
    for (index, first) in (0..6).flat_map(|index| [(index, b'a'), (index, b'A')]) {
        assert!(
            inputs
                .iter()
                .any(|input| input[index] == first + index as u8),
            "{inputs:?}"
        );
    }
    assert!(run.replays());
}

#[test]
fn a_short_branch_makes_no_load_and_covers_no_side_that_its_path_cannot() {
    let source = "int main(void) {
          int size = klee_range(1, 3, \"size\"), found = 0;
          char *s = malloc(size);
          klee_make_symbolic(s, size, \"s\");
          if (s[0] == 'a' || (s[0] == 'a' && s[0] == 'b') || (size == 2 && s[1] == 'c')) found++;
          if (s[0] == 'x' || s[1] == 'y') found++;
          return found;
        }";
    let [plain, joined] = ["none", "auto"].map(|mode| {
        explore(
            &format!("{HEADERS}{source}"),
            &format!("--merge={mode} --check-merges"),
        )
    });
    assert_eq!(joined.bugs(), [(10, "out-of-bounds")]);
    assert_eq!(joined.summary["coverage"], plain.summary["coverage"]);
    assert!(joined.completed() < plain.completed() && joined.replays());
}

#[test]
fn calls_that_allocated_alike_join_at_their_return() {
    let source = "static char *word(const char *s) {
          int start = 0, length = 0;
          while (start < 2 && s[start] == ' ') start++;
          while (length < 2 && s[start + length] > ' ') length++;
          char *copy = malloc(length + 1);
          for (int i = 0; i < length; i++) copy[i] = s[start + i];
          copy[length] = 0;
          return copy;
        }
        int main(void) {
          char text[20], *words[5];
          klee_make_symbolic(text, sizeof text, \"text\");
          for (int i = 0; i < 5; i++) words[i] = word(text + 4 * i);
          return words[4][0] == 'x' && words[4][2];
        }";
    let run = explore(&format!("{HEADERS}{source}"), "--check-merges --fuzz=off");
    // Without merging there are 9 to the power of 5.
    assert!(run.completed() < 500, "{}", run.completed());
    assert_eq!(run.bugs(), [(18, "out-of-bounds")]);
    assert!(run.replays());
}

#[test]
fn paths_join_in_nested_loops() {
    let source = "int main(void) {
          char rows[8][4]; int marked = 0;
          klee_make_symbolic(rows, sizeof rows, \"rows\");
          for (int row = 0; row < 8; row++)
            for (int column = 0; column < 4; column++)
              if (rows[row][column] == '#') { marked++; break; }
          assert(marked != 7);
          return 0;
        }";
    for mode in ["quantified", "auto"] {
        let run = explore(
            &format!("{HEADERS}{source}"),
            &format!("--merge={mode} --check-merges --fuzz=off"),
        );
        assert!(run.completed() < 10, "{mode}");
        assert_eq!(run.bugs(), [(11, "assertion")]);
    }
}

/// Two bytes `b`, and a statement that ends `main`.
fn with_two_bytes(globals: &str, statements: &str) -> String {
    format!(
        "{HEADERS}{globals}\nint main(void) {{ char b[2]; klee_make_symbolic(b, 2, \"b\"); {statements} }}"
    )
}

#[test]
fn a_merged_pointer_relies_on_addresses_only_if_one_of_its_paths_does() {
    let merge =
        "int *p = &a[1]; for (int i = 0; i < 1; i++) if (b[0] == 'a' || b[1] == 'b') p = OTHER;";
    for (other, test, relies) in [
        ("&c", "p < a", true),
        ("&c", "((long)p & 0xff000) == 0x1000", true),
        ("&c", "((long)p & 3) == 1", false),
        ("0", "p < a", false),
    ] {
        let source = with_two_bytes("int a[2], c;", &format!("{merge} if ({test}) return 1;"));
        for mode in ["none", "standard", "auto"] {
            let run = explore(&source, &format!("--merge={mode} -DOTHER={other}"));
            assert_eq!(run.summary["complete"], !relies, "{test}, {mode}");
        }
    }
}

#[test]
fn a_loop_that_hangs_on_a_short_branch_ends() {
    let source = with_two_bytes(
        "",
        "for (int t = 0;;) if (b[0] == 'a' || b[1] == 'b') t = 1 - t;",
    );
    let run = explore(&source, "--fuzz=off");
    assert_eq!((run.completed(), run.bugs()), (0, vec![(6, "hang")]));
}

#[test]
fn a_choice_is_not_pinned_to_one_of_its_values() {
    let source = with_two_bytes(
        "#include <math.h>\nchar s[1];",
        "char c = 1; if (b[0] == 'a' || b[1] == 'b') c = 4; s[0] = c; assert(sin(s[0]) > 0);",
    );
    let run = explore(&source, "--fuzz=off");
    assert_eq!((run.completed(), run.bugs()), (1, vec![(7, "assertion")]));
}

#[test]
fn a_merge_that_takes_too_much_work_is_given_up() {
    // Each byte of the table would be read through every write, in each of the states.
    let source = "static unsigned char table[1 << 14];
        int main(void) {
          unsigned char text[120]; unsigned short places[120];
          klee_make_symbolic(text, sizeof text, \"text\");
          klee_make_symbolic(places, sizeof places, \"places\");
          for (int i = 0; i < 120 && text[i]; i++) table[places[i] % sizeof table] = i + 1;
          return 0 * table[5];
        }";
    for options in ["--fuzz=off", "--fuzz=off --max-states=1"] {
        let run = explore(&format!("{HEADERS}{source}"), options);
        assert_eq!(run.completed(), 121, "{options}");
    }
}
