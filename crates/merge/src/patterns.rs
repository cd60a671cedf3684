//! Partitions words into regular patterns `u v* w`.
//!
//! A pattern is found from two words of which one is the other with a block left out. That block is
//! the core `v`, moved as near to the start as it will go. Looking instead for a repeat inside one
//! word would mistake an inner loop for the core.

/// How many shorter words are tried as the partner of the longest.
const PARTNERS_TRIED: usize = 24;

#[derive(Debug, PartialEq, Eq)]
pub struct Pattern {
    /// The lengths of `u`, `v` and `w`.
    pub prefix: usize,
    pub core: usize,
    pub suffix: usize,
    /// The index of each word and how often it repeats the core, by rising count. There are at least two.
    pub members: Vec<(usize, u16)>,
}

/// The patterns and the words that are in none, or `None` if there would be more than `limit` patterns.
pub fn partition(words: &[Vec<u64>], limit: usize) -> Option<(Vec<Pattern>, Vec<usize>)> {
    let mut open: Vec<usize> = (0..words.len()).collect();
    open.sort_by_key(|&index| words[index].len());
    let (mut patterns, mut rest) = (Vec::new(), Vec::new());
    while let Some(&longest) = open.last() {
        let mut best: Option<Pattern> = None;
        for &partner in open.iter().rev().skip(1).take(PARTNERS_TRIED) {
            let pattern = core(&words[longest], &words[partner])
                .map(|(prefix, core)| matching(words, &open, longest, prefix, core));
            best = best
                .into_iter()
                .chain(pattern)
                .filter(|pattern| pattern.members.len() > 1)
                .reduce(|a, b| {
                    if b.members.len() > a.members.len() {
                        b
                    } else {
                        a
                    }
                });
            if best
                .as_ref()
                .is_some_and(|best| best.members.len() > PARTNERS_TRIED)
            {
                break;
            }
        }
        match best {
            Some(_) if patterns.len() == limit => return None,
            Some(pattern) => {
                let mut is_member = vec![false; words.len()];
                pattern
                    .members
                    .iter()
                    .for_each(|&(index, _)| is_member[index] = true);
                open.retain(|&index| !is_member[index]);
                patterns.push(pattern);
            }
            None => rest.extend(open.pop()),
        }
    }
    Some((patterns, rest))
}

/// The start and the length of the earliest block whose removal makes `long` into `short`.
fn core(long: &[u64], short: &[u64]) -> Option<(usize, usize)> {
    let length = Some(long.len() - short.len()).filter(|&length| length > 0)?;
    let start = short.len()
        - long
            .iter()
            .rev()
            .zip(short.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
    (long[..start] == short[..start]).then_some((start, length))
}

fn matching(
    words: &[Vec<u64>],
    open: &[usize],
    longest: usize,
    prefix: usize,
    core: usize,
) -> Pattern {
    let model = &words[longest];
    let repeats = model[prefix..]
        .chunks(core)
        .take_while(|&chunk| chunk == &model[prefix..prefix + core])
        .count();
    let ending = &model[prefix + repeats * core..];
    let mut members: Vec<(usize, u16)> = open
        .iter()
        .filter_map(|&index| {
            let start = words[index].strip_suffix(ending)?;
            let repeated = start.len().checked_sub(prefix)?;
            let count = u16::try_from(repeated / core)
                .ok()
                .filter(|&count| count < u16::MAX && usize::from(count) <= repeats)?;
            (repeated.is_multiple_of(core) && model.starts_with(start)).then_some((index, count))
        })
        .collect();
    members.dedup_by_key(|(_, count)| *count);
    Pattern {
        prefix,
        core,
        suffix: ending.len(),
        members,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pattern as `u(v)w` with its counts, and then the words that are left.
    fn describe(words: &[&str]) -> Vec<String> {
        let symbols: Vec<Vec<u64>> = words
            .iter()
            .map(|word| word.bytes().map(u64::from).collect())
            .collect();
        let (patterns, rest) = partition(&symbols, 10).unwrap();
        let patterns = patterns.iter().map(|pattern| {
            let word = words[pattern.members.last().unwrap().0];
            let counts: Vec<u16> = pattern.members.iter().map(|&(_, count)| count).collect();
            format!(
                "{}({}){} {counts:?}",
                &word[..pattern.prefix],
                &word[pattern.prefix..][..pattern.core],
                &word[word.len() - pattern.suffix..]
            )
        });
        patterns
            .chain(rest.iter().map(|&index| words[index].to_owned()))
            .collect()
    }

    #[test]
    fn the_papers_example_has_its_two_patterns() {
        let words = [
            "WR", "WGY", "WGBR", "WGBGY", "WGBGBR", "WGBGBGY", "WGBGBGBR",
        ];
        assert_eq!(
            describe(&words),
            ["W(GB)R [0, 1, 2, 3]", "W(GB)GY [0, 1, 2]"]
        );
    }

    #[test]
    fn counts_may_have_holes() {
        assert_eq!(
            describe(&["E", "aaE", "aaaE", "X"]),
            ["(a)E [0, 2, 3]", "X"]
        );
    }

    #[test]
    fn a_repeat_in_the_ending_is_not_the_core() {
        assert_eq!(describe(&["nnn", "Mnnn", "MMnnn"]), ["(M)nnn [0, 1, 2]"]);
    }

    #[test]
    fn part_of_a_core_is_no_repeat() {
        assert_eq!(describe(&["aE", "abE", "ababE"]), ["(ab)E [1, 2]", "aE"]);
    }

    #[test]
    fn the_pattern_with_the_most_members_wins() {
        assert_eq!(
            describe(&["E", "abE", "abaE", "ababE"]),
            ["(ab)E [0, 1, 2]", "abaE"]
        );
    }

    #[test]
    fn equal_words_make_no_pattern() {
        assert_eq!(describe(&["ab", "ab"]), ["ab", "ab"]);
    }

    #[test]
    fn a_count_leaves_room_for_one_more() {
        let most = usize::from(u16::MAX);
        let words = [vec![0; most - 1], vec![0; most]];
        assert_eq!(partition(&words, 10), Some((Vec::new(), vec![1, 0])));
    }

    #[test]
    fn too_many_patterns_are_refused() {
        let words: Vec<Vec<u64>> = (1..=3).flat_map(|end| [vec![end], vec![0, end]]).collect();
        assert!(partition(&words, 2).is_none());
        assert_eq!(partition(&words, 3).unwrap().0.len(), 3);
    }
}
