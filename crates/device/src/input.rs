//! What a whole program is given, and the file in which it reaches the board's INPUT region.

use lodestone_cases::Scene;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Input {
    /// The program's name comes first.
    pub arguments: Vec<Vec<u8>>,
    pub stdin: Vec<u8>,
    /// The path and the contents of each file that the program can open.
    pub files: Vec<(Vec<u8>, Vec<u8>)>,
    /// What the calls of `klee_make_symbolic` get, in order. Any further ones take from `stdin`.
    pub objects: Vec<Vec<u8>>,
}

/// Its last character is the format's version. `runtime/src/start.c` reads the format.
const MAGIC: &[u8] = b"LDI1";

impl Input {
    pub fn encode(&self) -> Vec<u8> {
        let mut file = MAGIC.to_vec();
        for count in [self.arguments.len(), self.files.len(), self.objects.len()] {
            file.extend((count as u32).to_le_bytes());
        }
        let files = self
            .files
            .iter()
            .flat_map(|(path, contents)| [path, contents]);
        let records = (self.arguments.iter().chain([&self.stdin]))
            .chain(files)
            .chain(&self.objects);
        for record in records {
            file.extend((record.len() as u32).to_le_bytes());
            file.extend(record);
            file.resize((file.len() + 1).next_multiple_of(4), 0);
        }
        file
    }

    /// `None` unless `file` is all of what `encode` gave.
    pub fn decode(file: &[u8]) -> Option<Input> {
        let (counts, mut rest) = file.strip_prefix(MAGIC)?.split_at_checked(12)?;
        let count = |index: usize| u32::from_le_bytes(counts.as_chunks().0[index]);
        let mut record = || {
            let (size, after) = rest.split_first_chunk()?;
            let size = u32::from_le_bytes(*size) as usize;
            rest = after.get((size + 1).next_multiple_of(4)..)?;
            Some(after[..size].to_vec())
        };
        let input = Input {
            arguments: (0..count(0)).map(|_| record()).collect::<Option<_>>()?,
            stdin: record()?,
            files: (0..count(1))
                .map(|_| Some((record()?, record()?)))
                .collect::<Option<_>>()?,
            objects: (0..count(2)).map(|_| record()).collect::<Option<_>>()?,
        };
        rest.is_empty().then_some(input)
    }
}

impl From<Scene<'_>> for Input {
    fn from(scene: Scene) -> Input {
        let files = scene.files.iter();
        Input {
            arguments: scene.arguments.iter().map(|word| word.to_vec()).collect(),
            stdin: scene
                .stdin
                .map_or(Vec::new(), |file| file.contents.to_vec()),
            files: files
                .map(|(name, file)| (vec![*name as u8], file.contents.to_vec()))
                .collect(),
            objects: scene
                .own_inputs
                .iter()
                .map(|input| input.bytes.clone())
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_file_decodes() {
        let input = Input {
            arguments: vec![b"name".to_vec(), Vec::new(), b"abc".to_vec()],
            stdin: b"one\0two".to_vec(),
            files: vec![(b"A".to_vec(), vec![0xff; 9])],
            objects: vec![vec![1, 2]],
        };
        let file = input.encode();
        assert_eq!(Input::decode(&file), Some(input));
        assert!((0..file.len()).all(|length| Input::decode(&file[..length]).is_none()));
    }
}
