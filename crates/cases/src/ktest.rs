//! KLEE's `.ktest` format.
//!
//! What we write has no empty string or object, which KLEE's C reader rejects. The reader allocates
//! only for bytes that the file really holds, whatever lengths it declares.

use std::io::{self, BufReader, Read};
use std::path::Path;

use lodestone_files::{GIB, open_within};

use crate::{Error, Input};

const MAGIC: &[u8; 5] = b"KTEST";
const OLD_MAGIC: &[u8; 5] = b"BOUT\n";
const VERSION: u32 = 3;
const LARGEST: u64 = 4 * GIB;
/// Of arguments, and of objects.
const MOST: u32 = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KTest {
    /// The program's name, then its arguments with the `--sym-*` options unexpanded.
    pub arguments: Vec<Vec<u8>>,
    pub inputs: Vec<Input>,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("is empty, so it is not a .ktest file")]
    Empty,
    #[error("is not a .ktest file: it does not begin with KTEST")]
    Foreign,
    #[error("is a .ktest file of version {0}, and only versions 1 to {VERSION} can be read")]
    Version(u32),
    #[error("is cut off or damaged: it ends inside {0}")]
    CutOff(&'static str),
    #[error("is damaged or too large: it has {0} {1}, and the limit is {MOST}")]
    TooMany(u32, &'static str),
    #[error("is damaged: it goes on after its last object")]
    Trailing,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl KTest {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let file = open_within(path, LARGEST).map_err(Error::read(path))?;
        Decoder(BufReader::new(file))
            .test()
            .map_err(|problem| match problem {
                Problem::Io(source) => Error::read(path)(source),
                other => Error::invalid(path, other.to_string()),
            })
    }

    pub fn encode(arguments: &[Vec<u8>], inputs: &[Input]) -> Vec<u8> {
        fn number(out: &mut Vec<u8>, value: usize) {
            let value = u32::try_from(value).expect("no object is as large as 4 GiB");
            out.extend(value.to_be_bytes());
        }
        fn string(out: &mut Vec<u8>, bytes: &[u8]) {
            // A lone NUL is the empty string to a reader in C, and has the length that it insists on.
            let bytes = if bytes.is_empty() { &[0] } else { bytes };
            number(out, bytes.len());
            out.extend(bytes);
        }

        let mut out = MAGIC.to_vec();
        out.extend(VERSION.to_be_bytes());
        number(&mut out, arguments.len());
        for argument in arguments {
            string(&mut out, argument);
        }
        out.extend([0; 8]);
        let inputs = inputs.iter().filter(|input| !input.bytes.is_empty());
        number(&mut out, inputs.clone().count());
        for input in inputs {
            let name = if input.name.is_empty() {
                "unnamed"
            } else {
                &input.name
            };
            string(&mut out, name.as_bytes());
            string(&mut out, &input.bytes);
        }
        out
    }
}

struct Decoder<R>(R);

impl<R: Read> Decoder<R> {
    fn test(&mut self) -> Result<KTest, Problem> {
        match self.up_to(5)?.as_slice() {
            [] => return Err(Problem::Empty),
            magic if magic == MAGIC || magic == OLD_MAGIC => {}
            magic if MAGIC.starts_with(magic) => return Err(Problem::CutOff("the header")),
            _ => return Err(Problem::Foreign),
        }
        let version = self.number("the header")?;
        if !(1..=VERSION).contains(&version) {
            return Err(Problem::Version(version));
        }
        let mut arguments = Vec::new();
        for _ in 0..self.count("arguments")? {
            arguments.push(self.c_string("an argument")?);
        }
        if version >= 2 {
            self.exactly(8, "the header")?;
        }
        let mut inputs = Vec::new();
        for _ in 0..self.count("objects")? {
            let name = String::from_utf8_lossy(&self.c_string("an object's name")?).into_owned();
            let bytes = self.counted("an object")?;
            inputs.push(Input { name, bytes });
        }
        if !self.up_to(1)?.is_empty() {
            return Err(Problem::Trailing);
        }
        Ok(KTest { arguments, inputs })
    }

    fn up_to(&mut self, length: u32) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0
            .by_ref()
            .take(length.into())
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn exactly(&mut self, length: u32, part: &'static str) -> Result<Vec<u8>, Problem> {
        let bytes = self.up_to(length)?;
        if bytes.len() < length as usize {
            return Err(Problem::CutOff(part));
        }
        Ok(bytes)
    }

    fn number(&mut self, part: &'static str) -> Result<u32, Problem> {
        let bytes = self.exactly(4, part)?;
        Ok(u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    fn count(&mut self, things: &'static str) -> Result<u32, Problem> {
        match self.number("the header")? {
            count @ ..=MOST => Ok(count),
            count => Err(Problem::TooMany(count, things)),
        }
    }

    fn counted(&mut self, part: &'static str) -> Result<Vec<u8>, Problem> {
        let length = self.number(part)?;
        self.exactly(length, part)
    }

    fn c_string(&mut self, part: &'static str) -> Result<Vec<u8>, Problem> {
        let mut bytes = self.counted(part)?;
        if let Some(end) = bytes.iter().position(|&byte| byte == 0) {
            bytes.truncate(end);
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &[u8] =
        b"KTEST\0\0\0\x03\0\0\0\x01\0\0\0\x04p.bc\0\0\0\0\0\0\0\0\0\0\0\x01\0\0\0\x01a\0\0\0\x04\xfe\xff\xff\xff";

    fn decode(bytes: &[u8]) -> Result<KTest, Problem> {
        Decoder(bytes).test()
    }

    fn input(name: &str, bytes: &[u8]) -> Input {
        Input {
            name: name.into(),
            bytes: bytes.into(),
        }
    }

    #[test]
    fn matches_a_file_that_klee_reads() {
        let test = KTest {
            arguments: vec![b"p.bc".to_vec()],
            inputs: vec![input("a", &(-2i32).to_le_bytes())],
        };
        assert_eq!(KTest::encode(&test.arguments, &test.inputs), SAMPLE);
        assert_eq!(decode(SAMPLE).unwrap(), test);
        assert_eq!(decode(&[OLD_MAGIC, &SAMPLE[5..]].concat()).unwrap(), test);
    }

    #[test]
    fn writes_nothing_of_length_zero() {
        let bytes = KTest::encode(&[vec![]], &[input("", b"x"), input("nothing", b"")]);
        assert_eq!(&bytes[13..18], b"\0\0\0\x01\0");
        let test = decode(&bytes).unwrap();
        assert_eq!(test.arguments, [b""]);
        assert_eq!(test.inputs, [input("unnamed", b"x")]);
    }

    #[test]
    fn refuses_every_prefix() {
        for length in 1..SAMPLE.len() {
            assert!(
                matches!(decode(&SAMPLE[..length]), Err(Problem::CutOff(_))),
                "{length}"
            );
        }
    }

    #[test]
    fn refuses_lengths_that_the_file_does_not_back() {
        for field in [9, 13, 29, 33, 38] {
            let mut bytes = SAMPLE.to_vec();
            bytes[field..field + 4].fill(0xff);
            match decode(&bytes) {
                Err(Problem::TooMany(u32::MAX, _)) => assert!([9, 29].contains(&field)),
                other => assert!(matches!(other, Err(Problem::CutOff(_))), "{field}"),
            }
        }
    }

    #[test]
    fn refuses_other_files() {
        assert!(matches!(decode(b""), Err(Problem::Empty)));
        assert!(matches!(decode(b"\x7fELF\x02\x01"), Err(Problem::Foreign)));
        assert!(matches!(
            decode(b"KTEST\0\0\0\x04"),
            Err(Problem::Version(4))
        ));
        assert!(matches!(
            decode(&[SAMPLE, b"x"].concat()),
            Err(Problem::Trailing)
        ));
    }
}
