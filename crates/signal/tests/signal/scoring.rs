//! Scores, against the textbook's table of edit distances.

use lodestone_signal::Label;
use lodestone_signal::profile::Profile;
use lodestone_signal::score::{Decisions, Score, edit_distance, floor};

fn by_table(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, x) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.iter().enumerate() {
            let least = (diagonal + usize::from(x != y))
                .min(row[j] + 1)
                .min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], least);
        }
    }
    row[b.len()]
}

#[test]
fn the_distance_is_the_tables() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let labels = random.u8(1..20);
        let a: Vec<u8> = (0..random.usize(..600))
            .map(|_| random.u8(..labels))
            .collect();
        let mut b = a.clone();
        for _ in 0..random.usize(..8) {
            let start = random.usize(..=b.len());
            let end = (start + random.usize(..150)).min(b.len());
            let new: Vec<u8> = (0..random.usize(..150))
                .map(|_| random.u8(..labels))
                .collect();
            b.splice(start..end, new);
        }
        assert_eq!(edit_distance(&a, &b), by_table(&a, &b));
    }
}

#[test]
fn a_path_of_a_million_labels_is_scored() {
    let truth: Vec<u32> = (0..1_000_000).map(|at| at % 1009).collect();
    let predicted: Vec<u32> = (0..)
        .zip(&truth)
        .filter(|(at, _)| at % 2000 != 0)
        .map(|(_, &label)| label)
        .collect();
    assert_eq!(Score::of(&truth, &predicted).edits, 500);
}

#[test]
fn accuracy_and_its_floor_have_their_limits() {
    assert_eq!(Score::of(b"abcd", b"abxd").accuracy, 0.75);
    assert_eq!(Score::of(b"a", b"xyz").accuracy, 0.0);
    assert_eq!(floor(&[b"aaaa".to_vec()]), 1.0);
    // Two random binary strings are 0.29 of their length apart.
    let mut random = fastrand::Rng::with_seed(2);
    let coin: Vec<bool> = (0..50_000).map(|_| random.bool()).collect();
    assert!((0.70..0.75).contains(&floor(&[coin])));
}

/// Each turn is a counted loop of three `c`, and then `x` or `y`.
fn turns(choices: &[u8]) -> Vec<u8> {
    choices
        .iter()
        .flat_map(|&choice| [b'a', b'c', b'c', b'c', b'd', choice])
        .collect()
}

#[test]
fn the_floor_is_that_of_repeating_a_turn_or_the_commonest_path() {
    let mut random = fastrand::Rng::with_seed(3);
    let choices: Vec<u8> = (0..400).map(|_| random.u8(b'x'..=b'y')).collect();
    assert!((floor(&[turns(&choices)]) - 11.0 / 12.0).abs() < 0.01);
    let rows = [b"abcdef", b"abcdef", b"abcdef", b"abcxyf"].map(|row| row.to_vec());
    assert!((floor(&rows) - 22.0 / 24.0).abs() < 1e-9);
}

#[test]
fn a_counted_loop_is_no_decision() {
    let path = turns(b"xyyxxxyx");
    let ways = Decisions::new(std::slice::from_ref(&path), None).of(&path);
    assert_eq!(ways, b"xyyxxxyx".map(|way| (b'd', way)));
}

#[test]
fn a_profile_counts_acyclic_paths() {
    let label = |(function, marked): (&str, bool)| Label {
        function: function.into(),
        marked,
        ..Label::default()
    };
    let labels = [("f", true), ("f", false), ("f", false), ("g", true)].map(label);
    let truth = Profile::of(&labels, [0, 1, 0, 1, 0, 1, 3, 2]);
    assert_eq!(truth.paths(), [(&[0, 1][..], 3), (&[2], 1), (&[3], 1)]);
    assert_eq!(
        truth.accuracy(&Profile::of(&labels, [0, 1, 3, 3, 2])),
        (1.0 + 1.0 + 0.5) / 5.0
    );
}
