//! A list of names, and its encoding as bytes.
//!
//! Relatives share the full words of their decisions, which therefore form a tree. The encoding holds
//! each word once, so it grows with the tree and not with the length of its paths.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Name;
use super::bits::{Bits, WORD};

/// States that are still to be explored. They mean something only to the same build of the engine, with
/// the same program and the same options, apart from those for limits, workers and the order of search.
#[derive(Clone, Default)]
pub struct Names(pub(crate) Vec<Name>);

/// A full word, or the end of a name. Its parent is the number of the word before it, from 1.
#[derive(Clone, Copy)]
struct Node {
    parent: usize,
    bits: u64,
}

impl Names {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tree of words, parents first, and the node at which each name ends.
    fn tree(&self) -> (Vec<Node>, Vec<Node>) {
        let (mut words, mut numbers, mut new) = (Vec::new(), FxHashMap::default(), Vec::new());
        let ends = self.0.iter().map(|name| {
            let mut parent = 0;
            for (address, bits) in name.bits.full_words() {
                if let Some(&number) = numbers.get(&address) {
                    parent = number;
                    break;
                }
                new.push((address, bits));
            }
            while let Some((address, bits)) = new.pop() {
                words.push(Node { parent, bits });
                parent = words.len();
                numbers.insert(address, parent);
            }
            let bits = name.bits.rest();
            Node { parent, bits }
        });
        let ends = ends.collect();
        (words, ends)
    }

    /// A number for each name that is the same in every list.
    pub fn digests(&self) -> Vec<u64> {
        fn digest(value: impl Hash) -> u64 {
            let mut hasher = DefaultHasher::new();
            value.hash(&mut hasher);
            hasher.finish()
        }
        let (words, ends) = self.tree();
        let mut digests = vec![0];
        for word in words {
            digests.push(digest((digests[word.parent], word.bits)));
        }
        let parts = self.0.iter().zip(ends).map(|(name, end)| {
            let position = (name.bits.len(), name.steps, name.coasted);
            (digests[end.parent], end.bits, position)
        });
        parts.map(digest).collect()
    }

    /// Numbers in LEB128: the count of words, and for each how far back its parent is and its bits. Then
    /// for each name its last full word, the length and the bits of the rest, and its other fields.
    fn to_bytes(&self) -> Vec<u8> {
        let (words, ends) = self.tree();
        let mut bytes = Vec::new();
        let mut put = |numbers: &[u64]| numbers.iter().for_each(|&n| write(&mut bytes, n));
        put(&[words.len() as u64]);
        for (number, word) in words.iter().enumerate() {
            put(&[(number - word.parent) as u64, word.bits]);
        }
        for (name, end) in self.0.iter().zip(ends) {
            put(&[end.parent as u64, name.bits.len() % WORD, end.bits]);
            put(&[name.steps, name.coasted, name.fingerprint.into()]);
        }
        bytes
    }

    /// The names come out in the order of their decisions, since neighbours are cheap to derive together.
    fn from_bytes(mut bytes: &[u8]) -> Option<Names> {
        let mut prefixes = vec![Bits::default()];
        // Equal words that were not shared become one.
        let (mut numbers, mut distinct) = (vec![0], FxHashMap::default());
        let mut children = Vec::new();
        for number in 0..read(&mut bytes)? {
            let parent = numbers[number.checked_sub(read(&mut bytes)?)? as usize];
            let bits = read(&mut bytes)?;
            numbers.push(*distinct.entry((parent, bits)).or_insert_with(|| {
                let mut prefix = Bits::clone(&prefixes[parent]);
                prefix.push(bits, WORD);
                children.push((parent, bits.reverse_bits(), Child::Word(prefixes.len())));
                prefixes.push(prefix);
                prefixes.len() - 1
            }));
        }
        let mut names = Vec::new();
        while !bytes.is_empty() {
            let mut next = || read(&mut bytes);
            let parent = *numbers.get(usize::try_from(next()?).ok()?)?;
            let length = next().filter(|&length| length < WORD)?;
            let rest = next().filter(|rest| rest >> length == 0)?;
            let mut bits = prefixes[parent].clone();
            if length > 0 {
                bits.push(rest, length);
            }
            children.push((parent, rest.reverse_bits(), Child::Name(names.len())));
            names.push(Name {
                bits,
                steps: next()?,
                coasted: next()?,
                fingerprint: next()?.try_into().ok()?,
            });
        }
        Some(Names(in_order(names, children)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Child {
    Name(usize),
    Word(usize),
}

/// Walks the tree from left to right. Each child comes with its parent and its key among its siblings.
fn in_order(mut names: Vec<Name>, mut children: Vec<(usize, u64, Child)>) -> Vec<Name> {
    children.sort_unstable();
    let (mut ordered, mut pending) = (Vec::with_capacity(names.len()), vec![Child::Word(0)]);
    while let Some(child) = pending.pop() {
        match child {
            Child::Name(index) => ordered.push(std::mem::take(&mut names[index])),
            Child::Word(word) => {
                let [start, end] =
                    [word, word + 1].map(|next| children.partition_point(|child| child.0 < next));
                pending.extend(children[start..end].iter().rev().map(|child| child.2));
            }
        }
    }
    ordered
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes())
    }
}

impl<'de> Deserialize<'de> for Names {
    /// This checks the form alone. Whoever stores the bytes must guard them with a checksum.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Names, D::Error> {
        Names::from_bytes(<&[u8]>::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("the list of waiting paths is malformed"))
    }
}

fn write(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read(bytes: &mut &[u8]) -> Option<u64> {
    let length = 1 + bytes.iter().take(10).position(|&byte| byte < 0x80)?;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7F)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The leaves of a random tree of decisions, in no order.
    fn leaves(random: &mut fastrand::Rng) -> Names {
        let mut names = vec![Name::default()];
        for steps in 0..500 {
            let mut parent = names.swap_remove(random.usize(names.len() / 2..names.len()));
            parent.bits.push_number(random.u64(..1 << 20));
            for outcome in [0, 1] {
                let mut child = Name {
                    steps,
                    ..parent.clone()
                };
                child.bits.push(outcome, 1);
                names.push(child);
            }
        }
        random.shuffle(&mut names);
        Names(names)
    }

    fn spelt(name: &Name) -> (Vec<bool>, u64) {
        let flat = name.bits.flatten();
        let bit = |at: u64| flat.words[at as usize / 64] >> (at % 64) & 1 == 1;
        ((0..flat.len).map(bit).collect(), name.steps)
    }

    #[test]
    fn names_come_back_in_the_order_of_their_decisions_and_keep_their_digests() {
        let names = leaves(&mut fastrand::Rng::with_seed(1));
        let read = Names::from_bytes(&names.to_bytes()).unwrap();
        let listed =
            |names: &Names| -> Vec<_> { names.0.iter().map(spelt).zip(names.digests()).collect() };
        let mut expected = listed(&names);
        expected.sort();
        assert_eq!(listed(&read), expected);
        let mut digests = read.digests();
        digests.sort();
        digests.dedup();
        assert_eq!(digests.len(), names.len());
    }

    #[test]
    fn damaged_bytes_give_no_more_names_than_they_can_hold() {
        let mut random = fastrand::Rng::with_seed(2);
        let bytes = leaves(&mut random).to_bytes();
        for _ in 0..200 {
            let mut damaged = bytes[..random.usize(1..bytes.len())].to_vec();
            let position = random.usize(..damaged.len());
            damaged[position] = random.u8(..);
            assert!(Names::from_bytes(&damaged).is_none_or(|read| read.len() < damaged.len()));
        }
    }
}
