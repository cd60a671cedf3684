//! Files of the instructions that ran: addresses in hexadecimal with one run a line, or QEMU's log.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use lodestone_signal::{Error, text};

use crate::Result;

/// The addresses that ran in one recording, in order.
#[derive(Clone, Debug)]
pub struct Run {
    pub addresses: Vec<u32>,
    /// Where they are from, for messages. A log has no line.
    pub file: PathBuf,
    pub line: Option<usize>,
}

impl Run {
    pub(crate) fn place(&self) -> String {
        let line = self.line.map_or(String::new(), |line| format!(":{line}"));
        format!("{}{line}", self.file.display())
    }
}

/// There is at least one run, and none is empty.
pub fn read(file: &Path) -> Result<Vec<Run>> {
    let run = |addresses, line| Run {
        addresses,
        file: file.into(),
        line,
    };
    let (mut runs, mut log, mut stray_word) = (Vec::new(), Vec::new(), None);
    let (mut number, mut title) = (0, None);
    for bytes in BufReader::new(text::open(file)?).split(b'\n') {
        let bytes = bytes.map_err(Error::read(file))?;
        if bytes.contains(&0) {
            return Err(Error::invalid(file, "is not text").into());
        }
        let text = String::from_utf8_lossy(&bytes);
        for line in text.trim_end().split('\r').map(str::trim) {
            number += 1;
            if read_qemu(line, &mut log) || !log.is_empty() || line.starts_with('#') {
                continue;
            }
            match addresses(line) {
                Ok(addresses) if addresses.is_empty() => {}
                Ok(addresses) => runs.push(run(addresses, Some(number))),
                Err(word) => {
                    let is_title = runs.is_empty() && is_title(line);
                    let first = if is_title {
                        &mut title
                    } else {
                        &mut stray_word
                    };
                    first.get_or_insert((number, word.chars().take(40).collect::<String>()));
                }
            }
        }
    }
    match stray_word.or(title.filter(|_| runs.is_empty())) {
        _ if !log.is_empty() => Ok(vec![run(log, None)]),
        Some((line, word)) => Err(Error::invalid(
            file,
            format!("has {word:?} in line {line}. It must hold addresses in hexadecimal, or be QEMU's log of `-d exec,nochain`"),
        )
        .into()),
        None if runs.is_empty() => Err(Error::invalid(file, "is empty: it holds no addresses").into()),
        // A run of one instruction is of no use, so these are one run.
        None if runs.iter().all(|own| own.addresses.len() == 1) => {
            Ok(vec![run(runs.iter().map(|own| own.addresses[0]).collect(), None)])
        }
        None => Ok(runs),
    }
}

/// The error is the first word that is no address.
pub(crate) fn addresses(line: &str) -> Result<Vec<u32>, &str> {
    words(line).map(|word| address(word).ok_or(word)).collect()
}

/// Whether a line is words, and not a run with something wrong in it.
pub(crate) fn is_title(line: &str) -> bool {
    let addresses = words(line).filter_map(address).count();
    addresses <= 4 && 2 * addresses <= words(line).count()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|mark: char| mark.is_whitespace() || ",;\"".contains(mark));
    words.filter(|word| !word.is_empty())
}

/// The lowest bit only says that the code is Thumb.
fn address(word: &str) -> Option<u32> {
    let digits = word
        .strip_prefix("0x")
        .or(word.strip_prefix("0X"))
        .unwrap_or(word);
    u32::from_str_radix(digits, 16)
        .ok()
        .map(|address| address & !1)
}

/// Whether the line is one of QEMU's about an instruction.
fn read_qemu(line: &str, log: &mut Vec<u32>) -> bool {
    if let Some(rest) = line.strip_prefix("Trace ") {
        // Trace 0: 0x7f0e4c000100 [00000000/08000134/00000150/ff200000] main
        let fields = rest.split(['[', ']']).nth(1).unwrap_or_default();
        let found = fields.split('/').nth(1).and_then(address);
        log.extend(found);
        found.is_some()
    } else if line.starts_with("Stopped execution of TB chain before")
        || line.starts_with("cpu_io_recompile: rewound")
    {
        // The instruction that was just logged did not run, and will be logged again when it does.
        log.pop();
        true
    } else {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(text: &str) -> Result<Vec<Vec<u32>>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Ok(read(file.path())?
            .into_iter()
            .map(|run| run.addresses)
            .collect())
    }

    #[test]
    fn addresses_are_read_however_they_are_written() {
        assert_eq!(
            runs("\u{feff}# two runs\r\n10 0x12\t1A\r\n\r\n21,0X22,\r").unwrap(),
            [vec![0x10, 0x12, 0x1a], vec![0x20, 0x22]]
        );
        assert_eq!(runs("Run 7\npc\n10\n12\n").unwrap(), [[0x10, 0x12]]);
        assert!(
            runs("10 1z 14\n20 22")
                .unwrap_err()
                .to_string()
                .contains("line 1")
        );
        assert!(
            runs("main\nloop")
                .unwrap_err()
                .to_string()
                .contains("\"main\" in line 1")
        );
        assert_eq!(runs("10\n12\n14\n").unwrap(), [[0x10, 0x12, 0x14]]);
        assert!(
            runs("10 12\n10 pc")
                .unwrap_err()
                .to_string()
                .contains("\"pc\" in line 2")
        );
        assert!(runs("\n").unwrap_err().to_string().contains("is empty"));
    }

    #[test]
    fn what_qemu_logged_and_did_not_run_is_left_out() {
        let log = "IN: main\n0x00000010:  2000  movs r0, #0\n\
                   Trace 0: 0x7f00 [00800400/00000010/00000150/ff200201] main\n\
                   Trace 0: 0x7f40 [00800400/00000012/00000150/ff200201] main\n\
                   Stopped execution of TB chain before 0x7f40 [00000012] main\n\
                   Trace 0: 0x7f80 [00800401/0000000000000040/00000150/ff200201] tick\n";
        assert_eq!(runs(log).unwrap(), [[0x10, 0x40]]);
    }
}
