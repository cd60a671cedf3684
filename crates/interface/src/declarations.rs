//! Finds the functions that each file declares, in preprocessed C.
//!
//! It only has to tell names. Their types come from the compiler.

use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Debug, Default)]
pub struct Declarations {
    pub files: BTreeMap<PathBuf, Declared>,
}

#[derive(Debug, Default)]
pub struct Declared {
    pub is_system: bool,
    /// What stands before a list of parameters, outside all braces. Not each is a function.
    pub names: Vec<String>,
    /// The static functions that it defines.
    pub inline: Vec<String>,
    pub includes: Vec<PathBuf>,
}

/// The declaration that is being read.
#[derive(Default)]
struct Reading<'t> {
    braces: u32,
    tokens: Vec<&'t str>,
}

impl Declarations {
    pub fn scan(text: &str) -> Declarations {
        let (mut all, mut file, mut reading) =
            (Declarations::default(), PathBuf::new(), Reading::default());
        for line in text.lines() {
            if let Some((path, flags)) = line_marker(line) {
                if flags.contains('1') {
                    all.of(&file).includes.push(path.clone());
                }
                all.of(&path).is_system |= flags.contains('3');
                file = path;
            } else if !line.trim_start().starts_with('#') {
                let declared = all.of(&file);
                tokens(line).for_each(|token| reading.take(token, declared));
            }
        }
        all
    }

    fn of(&mut self, path: &PathBuf) -> &mut Declared {
        if !self.files.contains_key(path) {
            self.files.insert(path.clone(), Declared::default());
        }
        self.files.get_mut(path).expect("it was just added")
    }
}

impl<'t> Reading<'t> {
    fn take(&mut self, token: &'t str, declared: &mut Declared) {
        match (token, self.braces) {
            ("{", 0) | (";", 0) => {
                let is_definition = token == "{" && self.tokens.last() == Some(&")");
                match self.tokens.contains(&"static") {
                    true => declared
                        .inline
                        .extend(self.names().take(is_definition.into())),
                    false if self.tokens.contains(&"typedef") => {}
                    false => declared.names.extend(self.names()),
                }
                self.tokens.clear();
                self.braces = u32::from(token == "{");
            }
            ("{", _) => self.braces += 1,
            ("}", _) => self.braces = self.braces.saturating_sub(1),
            (_, 0) => self.tokens.push(token),
            _ => {}
        }
    }

    /// Those before `(`, and those in `(name)(`, which keeps a macro of that name away.
    fn names(&self) -> impl Iterator<Item = String> {
        let at = |index: usize| self.tokens.get(index).copied().unwrap_or_default();
        let is_called = move |&index: &usize| {
            let is_wrapped = at(index.wrapping_sub(1)) == "(" && at(index + 1) == ")";
            at(index + 1 + usize::from(is_wrapped)) == "(" && at(index + 2) != "*"
        };
        let names = (0..self.tokens.len()).filter(is_called).map(at);
        names
            .filter(|name| name.starts_with(is_in_word) && !name.starts_with("__"))
            .map(Into::into)
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The file and the flags of a line such as `# 12 "list.h" 1`.
fn line_marker(line: &str) -> Option<(PathBuf, &str)> {
    let rest = line
        .strip_prefix("# ")?
        .trim_start_matches(char::is_numeric);
    let (name, flags) = rest.strip_prefix(" \"")?.rsplit_once('"')?;
    let (mut bytes, mut rest) = (Vec::new(), name.as_bytes());
    while let Some((&first, others)) = rest.split_first() {
        let octal = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok();
        let (byte, length) = match (first, others.get(..3).and_then(octal), others.first()) {
            (b'\\', Some(byte), _) => (byte, 4),
            (b'\\', _, Some(&escaped)) => (escaped, 2),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    let path = PathBuf::from(String::from_utf8_lossy(&bytes).into_owned());
    Some((path.canonicalize().unwrap_or(path), flags))
}

/// Words, literals, and any other characters one by one.
pub(crate) fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        line = line.trim_start();
        let (first, mut is_escaped) = (line.chars().next()?, false);
        let closes = |character| {
            let closes = character == first && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            closes
        };
        let end = match first {
            '"' | '\'' => line[1..].find(closes).map(|at| at + 2),
            _ if is_in_word(first) => line.find(|it| !is_in_word(it)),
            _ => Some(first.len_utf8()),
        };
        let token;
        (token, line) = line.split_at(end.unwrap_or(line.len()));
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_functions_outside_braces_count() {
        let text = r#"# 1 "no such.h" 1
            #define hidden(x) shown(x)
            typedef int (*visit)(int);
            struct hooks { int (*member)(char c); };
            int open_it(const char *name, int (*filter)(int)) __attribute__((deprecated("{")));
            extern int (wrapped)(void);
            static inline int twice(int x) { return open_it("}", 0) + '{'; }
            int last(void);"#;
        let declared = &Declarations::scan(text).files[&PathBuf::from("no such.h")];
        let names = declared
            .names
            .iter()
            .filter(|it| *it != "int" && *it != "deprecated");
        assert_eq!(Vec::from_iter(names), ["open_it", "wrapped", "last"]);
        assert_eq!(declared.inline, ["twice"]);
    }
}
