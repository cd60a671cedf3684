//! The `--sym-*` options among a program's arguments.
//!
//! The C runtime expands them during a run. They are parsed here too, to refuse impossible ones before
//! the run starts and to rebuild a test's command line, so both must read them alike.

use crate::Outside;

/// The most arguments that the options may create.
const MAX_ARGUMENTS: u32 = 100;
/// Files are named by one capital letter.
const MAX_FILES: u32 = 26;
const MAX_SIZE: u32 = 1 << 24;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolicArguments {
    pub(crate) words: Vec<Word>,
    pub(crate) files: u32,
    pub(crate) stdin: bool,
    pub(crate) stdout: bool,
    /// Whether each size is only a bound, with the length in an input of its own.
    pub lengths: bool,
    /// How many bytes each connection or datagram brings, if any come.
    pub socket: Option<u32>,
    /// How many calls may fail on one path.
    pub(crate) max_failures: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Literal(Vec<u8>),
    /// From `least` to `most` symbolic arguments.
    Symbolic {
        least: u32,
        most: u32,
    },
}

/// Each option's form.
const FORMS: [&str; 10] = [
    "sym-arg LENGTH",
    "sym-args MIN MAX LENGTH",
    "sym-files COUNT SIZE",
    "sym-stdin SIZE",
    "sym-socket SIZE",
    "sym-stdout",
    "sym-lengths",
    "max-fail COUNT",
    "sym-clock",
    "sym-random",
];

fn name_in(form: &str) -> &str {
    form.split(' ').next().unwrap_or(form)
}

impl SymbolicArguments {
    /// Spells the options as `parse` and the C runtime read them, so that `--sym-stdin=8` becomes two
    /// words. Refuses a `--sym-*` that is not known. `--sym-clock` and `--sym-random` go to `outside`.
    pub fn normalise(arguments: &[Vec<u8>], outside: &mut Outside) -> Result<Vec<Vec<u8>>, String> {
        let mut words = Vec::from_iter(arguments.first().cloned());
        for argument in arguments.iter().skip(1) {
            let text = String::from_utf8_lossy(argument);
            let option = (text.strip_prefix("--").or(text.strip_prefix('-'))).unwrap_or_default();
            let (name, values) = match option.split_once('=') {
                Some((name, values)) => (name, Some(values)),
                None => (option, None),
            };
            let form = FORMS.into_iter().find(|form| name_in(form) == name);
            match (form, values) {
                (Some("sym-clock"), None) => outside.symbolic_clock = true,
                (Some("sym-random"), None) => outside.symbolic_random = true,
                (Some(form), Some(values)) => {
                    let values = Vec::from_iter(values.split([',', ' ']).map(Vec::from));
                    if values.len() >= form.split(' ').count() {
                        return Err(format!("{text} has too many values: the form is --{form}"));
                    }
                    words.push(format!("--{name}").into());
                    words.extend(values);
                }
                (None, _) if name.to_lowercase().replace('_', "-").starts_with("sym-") => {
                    let distance = |form: &&str| strsim::damerau_levenshtein(name_in(form), name);
                    let nearest = FORMS.into_iter().min_by_key(distance).unwrap_or_default();
                    return Err(format!(
                        "{text} is not an option for symbolic input. Did you mean --{nearest}?"
                    ));
                }
                _ => words.push(argument.clone()),
            }
        }
        Ok(words)
    }

    /// `arguments` begins with the program's name. An error is a message for the user.
    pub fn parse(arguments: &[Vec<u8>]) -> Result<Self, String> {
        let mut parsed = SymbolicArguments::default();
        let mut rest = arguments.iter();
        parsed.words.extend(rest.next().cloned().map(Word::Literal));
        let mut total = 0;
        while let Some(argument) = rest.next() {
            let option = argument.strip_prefix(b"--").or(argument.strip_prefix(b"-"));
            match option.unwrap_or_default() {
                b"sym-arg" => {
                    numbers::<1>(&mut rest, "--sym-arg LENGTH")?;
                    parsed.words.push(Word::Symbolic { least: 1, most: 1 });
                    total += 1;
                }
                b"sym-args" => {
                    let [least, most, length] = numbers(&mut rest, "--sym-args MIN MAX LENGTH")?;
                    let given = format!("--sym-args {least} {most} {length}");
                    if least > most {
                        return Err(format!("{given} is impossible: MIN is greater than MAX"));
                    } else if most == 0 {
                        return Err(format!(
                            "{given} creates no argument: MAX must be at least 1"
                        ));
                    }
                    parsed.words.push(Word::Symbolic { least, most });
                    total += most;
                }
                b"sym-files" => {
                    let [count, size] = numbers(&mut rest, "--sym-files COUNT SIZE")?;
                    if parsed.files != 0 {
                        return Err("--sym-files can be given only once".into());
                    } else if !(1..=MAX_FILES).contains(&count) || size == 0 {
                        return Err(format!(
                            "--sym-files {count} {size} is impossible: COUNT must be from 1 to {MAX_FILES}, and SIZE at least 1"
                        ));
                    }
                    parsed.files = count;
                }
                b"sym-stdin" => parsed.stdin = numbers(&mut rest, "--sym-stdin SIZE")? != [0],
                b"sym-socket" => {
                    parsed.socket = Some(numbers::<1>(&mut rest, "--sym-socket SIZE")?[0])
                }
                b"sym-lengths" => parsed.lengths = true,
                b"sym-stdout" => parsed.stdout = true,
                b"max-fail" => [parsed.max_failures] = numbers(&mut rest, "--max-fail COUNT")?,
                b"fd-fail" => parsed.max_failures = 1,
                b"save-all-writes" => {}
                _ => parsed.words.push(Word::Literal(argument.clone())),
            }
            if total > MAX_ARGUMENTS {
                return Err(format!(
                    "--sym-arg and --sym-args ask for {total} arguments, and the limit is {MAX_ARGUMENTS}"
                ));
            }
        }
        Ok(parsed)
    }
}

fn numbers<'a, const N: usize>(
    rest: &mut impl Iterator<Item = &'a Vec<u8>>,
    usage: &str,
) -> Result<[u32; N], String> {
    let mut values = [0; N];
    for value in &mut values {
        let word = rest
            .next()
            .ok_or_else(|| format!("a number is missing: the form is {usage}"))?;
        let word = String::from_utf8_lossy(word);
        *value = word
            .parse()
            .ok()
            .filter(|&value| value <= MAX_SIZE && !word.starts_with('+'))
            .ok_or_else(|| format!("{usage} takes numbers from 0 to {MAX_SIZE}, not `{word}`"))?;
    }
    Ok(values)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn parse(line: &str) -> Result<SymbolicArguments, String> {
        let words: Vec<_> = line
            .split(' ')
            .map(|word| word.as_bytes().to_vec())
            .collect();
        SymbolicArguments::parse(&words)
    }

    #[test]
    fn refuses_what_cannot_be_expanded() {
        for (line, cause) in [
            ("p --sym-args 3 1 4", "MIN is greater than MAX"),
            ("p --sym-args 0 0 4", "MAX must be at least 1"),
            ("p --sym-args 0 2", "a number is missing"),
            ("p -sym-arg many", "not `many`"),
            ("p --sym-arg -1", "not `-1`"),
            ("p --sym-stdin 99999999999", "not `99999999999`"),
            ("p --sym-args 0 100 1 --sym-arg 1", "101 arguments"),
            ("p --sym-files 0 8", "COUNT must be"),
            ("p --sym-files 1 0", "SIZE at least 1"),
            ("p --sym-files 1 8 --sym-files 1 8", "only once"),
        ] {
            let message = parse(line).unwrap_err();
            assert!(message.contains(cause), "{line}: {message}");
        }
    }

    #[test]
    fn mends_or_refuses_other_spellings() {
        let normalise = |line: &str| {
            let (words, mut outside) = (line.split(' ').map(Vec::from), Outside::default());
            let words = SymbolicArguments::normalise(&Vec::from_iter(words), &mut outside)?;
            let line = String::from_utf8(words.join(&b' ')).unwrap();
            Ok::<_, String>((line, outside.symbolic_clock))
        };
        assert_eq!(
            normalise("p -sym-stdin=8 --sym-clock --symbol=1 --sym-args=0,2,4").unwrap(),
            ("p --sym-stdin 8 --symbol=1 --sym-args 0 2 4".into(), true)
        );
        for (line, cause) in [
            ("p --sym-stdn 8", "mean --sym-stdin SIZE?"),
            ("p --sym_stdin 8", "mean --sym-stdin SIZE?"),
            ("p -sym-file 1 8", "mean --sym-files COUNT SIZE?"),
            ("p --sym-stdout=1", "too many values"),
        ] {
            assert!(normalise(line).unwrap_err().contains(cause), "{line}");
        }
    }

    #[test]
    fn leaves_other_arguments_alone() {
        let parsed = parse("--sym-arg sym-arg --symbol --sym-stdin 0").unwrap();
        let literal = |word: &str| Word::Literal(word.into());
        assert_eq!(
            parsed.words,
            ["--sym-arg", "sym-arg", "--symbol"].map(literal)
        );
        assert!(!parsed.stdin);
    }
}
