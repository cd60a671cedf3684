//! Hands out C identifiers that clash with nothing.

use std::collections::HashSet;

/// Keywords of any dialect, macros that compilers predefine, and those of `harness.h`.
const RESERVED: &str = "alignas alignof asm auto bool break case char const constexpr continue \
    default do double else enum extern false float for goto i386 if inline int linux long nullptr \
    register restrict return short signed sizeof static static_assert struct switch thread_local \
    true typedef typeof typeof_unqual union unix unsigned void volatile while main NULL PROGRAM \
    LIBRARY CASE START_AT OBJECT LOCAL FUNCTION STUB_FUNCTION GIVEN STUB RUN ARGUMENT RESULT PUT \
    PUT_POINTER FROM_BYTES EXPECT_MARKERS EXPECT_RETURN EXPECT_EXIT EXPECT_BUG STOP_AT_LAST_MARKER \
    __int128_t __uint128_t";

/// The identifier closest to a name or an expression: `list_next` for `list->next`.
pub fn identifier(wanted: &str) -> String {
    let words = wanted.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_");
    let is_ours = ["lodestone_", "LODESTONE_", "__builtin"]
        .iter()
        .any(|p| name.starts_with(p));
    if name.is_empty() {
        "unnamed".into()
    } else if is_ours || name.starts_with(|first: char| first.is_ascii_digit()) {
        format!("the_{name}")
    } else if is_reserved(&name) {
        name + "_"
    } else {
        name
    }
}

/// A member keeps its name, in whatever script, since it must stay distinct from the others.
pub fn member_name(name: &str) -> String {
    match is_reserved(name) {
        true => format!("{name}_member"),
        false => name.to_owned(),
    }
}

fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|word| word == name)
}

/// One of C's name spaces.
#[derive(Clone, Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn fresh(&mut self, wanted: &str) -> String {
        self.fresh_within(&Names::default(), wanted)
    }

    /// A name that hides none of an enclosing scope.
    pub fn fresh_within(&mut self, outer: &Names, wanted: &str) -> String {
        let base = identifier(wanted);
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        let name = (std::iter::once(base.clone()).chain(numbered))
            .find(|name| !self.0.contains(name) && !outer.0.contains(name))
            .expect("the numbers do not end");
        self.0.insert(name.clone());
        name
    }
}
