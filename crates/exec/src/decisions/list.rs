//! A list of traces, and its encoding as bytes.
//!
//! Relatives share the full words of their decisions, which therefore form a tree. The encoding holds
//! each word once, so it grows with the tree and not with the length of its paths.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::DecisionTrace;
use super::bits::{Bits, WORD};
use crate::Effort;

/// States that are still to be explored. They mean something only to the same build of the engine, with
/// the same program and the same options, apart from those for limits, workers and the order of search.
#[derive(Clone, Default)]
pub struct DecisionTraces(pub Vec<DecisionTrace>);

/// A full word, or the end of a trace. Its parent is the number of the word before it, from 1.
#[derive(Clone, Copy)]
struct Node {
    parent: usize,
    bits: u64,
}

impl DecisionTraces {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tree of words, parents first, and the node at which each trace ends.
    fn tree(&self) -> (Vec<Node>, Vec<Node>) {
        let (mut words, mut numbers, mut new) = (Vec::new(), FxHashMap::default(), Vec::new());
        let ends = self.0.iter().map(|trace| {
            let mut parent = 0;
            for (address, bits) in trace.bits.full_words() {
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
            let bits = trace.bits.rest();
            Node { parent, bits }
        });
        let ends = ends.collect();
        (words, ends)
    }

    /// A number for each trace that is the same in every list.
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
        let parts = self.0.iter().zip(ends).map(|(trace, end)| {
            let position = (trace.bits.len(), trace.steps, trace.since_step);
            (digests[end.parent], end.bits, position)
        });
        parts.map(digest).collect()
    }

    /// Numbers in LEB128: the count of words, and for each how far back its parent is and its bits. Then
    /// for each trace its last full word, the length and the bits of the rest, and its other fields.
    fn to_bytes(&self) -> Vec<u8> {
        let (words, ends) = self.tree();
        let mut bytes = Vec::new();
        let mut put = |numbers: &[u64]| numbers.iter().for_each(|&n| write(&mut bytes, n));
        put(&[words.len() as u64]);
        for (number, word) in words.iter().enumerate() {
            put(&[(number - word.parent) as u64, word.bits]);
        }
        for (trace, end) in self.0.iter().zip(ends) {
            put(&[end.parent as u64, trace.bits.len() % WORD, end.bits]);
            put(&[
                trace.steps,
                trace.since_step,
                trace.fingerprint.into(),
                trace.effort.0.into(),
            ]);
        }
        bytes
    }

    /// The traces come out in the order of their decisions, since neighbours are cheap to derive together.
    fn from_bytes(mut bytes: &[u8]) -> Option<DecisionTraces> {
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
        let mut traces = Vec::new();
        while !bytes.is_empty() {
            let mut next = || read(&mut bytes);
            let parent = *numbers.get(usize::try_from(next()?).ok()?)?;
            let length = next().filter(|&length| length < WORD)?;
            let rest = next().filter(|rest| rest >> length == 0)?;
            let mut bits = prefixes[parent].clone();
            if length > 0 {
                bits.push(rest, length);
            }
            children.push((parent, rest.reverse_bits(), Child::Trace(traces.len())));
            traces.push(DecisionTrace {
                bits,
                steps: next()?,
                since_step: next()?,
                fingerprint: next()?.try_into().ok()?,
                effort: Effort(next()?.try_into().ok()?),
            });
        }
        Some(DecisionTraces(in_order(traces, children)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Child {
    Trace(usize),
    Word(usize),
}

/// Walks the tree from left to right. Each child comes with its parent and its key among its siblings.
fn in_order(
    mut traces: Vec<DecisionTrace>,
    mut children: Vec<(usize, u64, Child)>,
) -> Vec<DecisionTrace> {
    children.sort_unstable();
    let (mut ordered, mut pending) = (Vec::with_capacity(traces.len()), vec![Child::Word(0)]);
    while let Some(child) = pending.pop() {
        match child {
            Child::Trace(index) => ordered.push(std::mem::take(&mut traces[index])),
            Child::Word(word) => {
                let [start, end] =
                    [word, word + 1].map(|next| children.partition_point(|child| child.0 < next));
                pending.extend(children[start..end].iter().rev().map(|child| child.2));
            }
        }
    }
    ordered
}

impl Serialize for DecisionTraces {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes())
    }
}

impl<'de> Deserialize<'de> for DecisionTraces {
    /// This checks the form alone. Whoever stores the bytes must guard them with a checksum.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<DecisionTraces, D::Error> {
        DecisionTraces::from_bytes(<&[u8]>::deserialize(deserializer)?)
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
    fn leaves(random: &mut fastrand::Rng) -> DecisionTraces {
        let mut traces = vec![DecisionTrace::default()];
        for steps in 0..500 {
            let mut parent = traces.swap_remove(random.usize(traces.len() / 2..traces.len()));
            parent.bits.push_number(random.u64(..1 << 20));
            for outcome in [0, 1] {
                let mut child = DecisionTrace {
                    steps,
                    ..parent.clone()
                };
                child.bits.push(outcome, 1);
                traces.push(child);
            }
        }
        random.shuffle(&mut traces);
        DecisionTraces(traces)
    }

    fn spelt(trace: &DecisionTrace) -> (Vec<bool>, u64) {
        let flat = trace.bits.flatten();
        let bit = |at: u64| flat.words[at as usize / 64] >> (at % 64) & 1 == 1;
        ((0..flat.len).map(bit).collect(), trace.steps)
    }

    #[test]
    fn traces_come_back_in_the_order_of_their_decisions_and_keep_their_digests() {
        let traces = leaves(&mut fastrand::Rng::with_seed(1));
        let read = DecisionTraces::from_bytes(&traces.to_bytes()).unwrap();
        let listed = |traces: &DecisionTraces| -> Vec<_> {
            traces.0.iter().map(spelt).zip(traces.digests()).collect()
        };
        let mut expected = listed(&traces);
        expected.sort();
        assert_eq!(listed(&read), expected);
        let mut digests = read.digests();
        digests.sort();
        digests.dedup();
        assert_eq!(digests.len(), traces.len());
    }

    #[test]
    fn damaged_bytes_give_no_more_traces_than_they_can_hold() {
        let mut random = fastrand::Rng::with_seed(2);
        let bytes = leaves(&mut random).to_bytes();
        for _ in 0..200 {
            let mut damaged = bytes[..random.usize(1..bytes.len())].to_vec();
            let position = random.usize(..damaged.len());
            damaged[position] = random.u8(..);
            assert!(
                DecisionTraces::from_bytes(&damaged).is_none_or(|read| read.len() < damaged.len())
            );
        }
    }
}
