//! Seeded loop programs, on which every mode must find what `--merge none` finds.

use crate::explore;

struct Generator(fastrand::Rng);

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    fn test(&mut self, byte: &str) -> String {
        let form = self.pick(&[
            "@ == 'a'",
            "@ != 0",
            "@ != 'b' && @ != 0",
            "@ == 'a' || @ == 'b'",
            "@ >= 'a' && @ <= 'c'",
            "@ == key",
            "@ > key",
            "kind[@ & 3]",
            "is_blank(@)",
            "@ == \"abcabcabc\"[at]",
            "@ != out[at]",
        ]);
        format!("({})", form.replace('@', byte))
    }

    fn statement(&mut self) -> String {
        let test = self.test("text[at]");
        self.pick(&[
            "", "", "count++;", "count += 3;", "sum += text[at];", "out[written++] = text[at];", "out[at] = 'x';", "cursor++;",
            "if ? count++;", "if ? break;", "if ? cursor = out;", "if ? { at++; continue; }", "if ? return 1;", "klee_assume(text[at] != 'c');",
            "if ? out[at] = text[at] - 32; else out[at] = text[at];", "count += ? && text[at] != 'b' ? 2 : 1;", "if ? unread = 1; else unread = 2;",
            "for (int next = at; next < size && text[next] != key; next++) sum++;", "sum += skip(text + at);", "if ? { free(copy); copy = trimmed(text, at); }",
            "sum += 12 / (text[at] - 'b');", "switch (text[at]) { case 'a': count++; break; case 'b': case 'c': break; case 0: count = 0; }",
        ]).replace("if ?", &format!("if {test}")).replace("+= ?", &format!("+= {test}"))
    }

    fn repeat(&mut self) -> String {
        let (test, body) = (self.test("text[at]"), self.statement() + &self.statement());
        match self.0.u8(..6) {
            0 => format!("while (at <= size && {test}) {{ {body} at += 2; }}"),
            1 => format!("for (; at < size; at++) {{ {body} }}"),
            2 => format!("for (at = size; at > 0 && {test}; at--) {{ {body} }}"),
            3 => format!("while {test} {{ {body} at++; }}"),
            _ => format!("while (at < size && {test}) {{ {body} at++; }}"),
        }
    }

    fn claim(&mut self) -> String {
        let operands = [
            "at",
            "size",
            "count",
            "written",
            "sum",
            "text[0]",
            "text[at]",
            "out[1]",
            "*cursor",
            "cursor - out",
            "key",
            "copy[0]",
            "copy[1]",
            "2",
            "3",
            "'a'",
            "'x'",
        ];
        let mut atom = || {
            format!(
                "({} {} {})",
                self.pick(&operands),
                self.pick(&["!=", "<=", "==", ">"]),
                self.pick(&operands)
            )
        };
        format!("assert({} | {});", atom(), atom())
    }

    fn program(&mut self) -> String {
        let mut body = Vec::new();
        for _ in 0..self.0.u8(1..=3) {
            body.extend([self.repeat(), self.claim()]);
            if self.0.bool() {
                let (first, second) = (self.test("text[0]"), self.test("text[at]"));
                let form = self.pick(&[
                    "if (@ || #) count++;",
                    "if (@ && #) at = 0;",
                    "copy = trimmed(text, size);",
                ]);
                body.push(form.replace('@', &first).replace('#', &second));
            }
        }
        let (capacity, size) = (self.0.u8(2..=4), self.pick(&["size + 1", "8"]));
        format!(
            "#include <assert.h>\n#include <klee/klee.h>\n#include <stdlib.h>
            static const char kind[4] = {{0, 1, 1, 0}};
            static int is_blank(char c) {{ return c == ' ' || c == '\\t'; }}
            static int unread;
            static int skip(const char *s) {{ int n = 0; while (is_blank(s[n])) n++; return s[n] == 'a'; }}
            static char *trimmed(const char *s, int end) {{
              while (end > 0 && is_blank(*s)) s++, end--;
              char *copy = malloc(end + 1);
              for (int i = 0; i < end; i++) copy[i] = s[i];
              copy[end] = 0;
              return copy;
            }}
            int main(void) {{
              int size = klee_range(0, {capacity} + 1, \"size\"), at = 0, count = 0, written = 0, sum = 0;
              char key = klee_int(\"key\"), out[6] = \"\", *cursor = out, *text = malloc({size}), *copy = calloc(2, 1);
              klee_make_symbolic(text, {size}, \"text\");
              text[size] = 0;
              {}
              return 0;
            }}",
            body.join("\n")
        )
    }
}

/// `LODESTONE_TEST_ROUNDS=10` tries ten times as many programs.
#[test]
fn all_modes_find_the_same_bugs_and_coverage() {
    let rounds: u64 =
        std::env::var("LODESTONE_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let mut merges = [0; 3];
    for seed in 0..40 * rounds {
        let source = Generator(fastrand::Rng::with_seed(seed)).program();
        let expected = explore(&source, "--merge=none");
        let without = [
            "incremental",
            "branches",
            "diagram",
            "diagram,strip",
            "diagram,duplicate",
            "diagram,repair",
        ][seed as usize % 6];
        for mode in [
            "standard",
            "quantified",
            "auto",
            &format!("quantified --merge-without={without}"),
            &format!(
                "{} --max-states=1",
                ["standard", "quantified", "auto"][seed as usize % 3]
            ),
        ] {
            let run = explore(&source, &format!("--merge={mode} --check-merges"));
            assert!(
                run.completed() <= expected.completed(),
                "seed {seed}, {mode}:\n{source}"
            );
            assert_eq!(
                (run.bugs(), &run.summary["coverage"]),
                (expected.bugs(), &expected.summary["coverage"]),
                "seed {seed}, {mode}:\n{source}"
            );
            for (total, kind) in merges
                .iter_mut()
                .zip(["standard", "quantified", "incremental"])
            {
                *total += run.summary["merges"][kind].as_u64().unwrap();
            }
        }
    }
    assert!(merges.iter().all(|&total| total > 20), "{merges:?}");
}
