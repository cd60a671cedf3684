//! The rewrites that speed depends on, which `rules.txt` lists with the cases that they must leave alone.

use lodestone_solver::{Config, FloatFormat, FloatOp, Path, Terms};
use num_bigint::BigUint;

use crate::notation::{Expression, Inputs};
use crate::{Session, seeds};

/// Each expression, with what it becomes.
fn rules() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("rules.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| line.split_once("  =>  ").expect(line))
}

#[test]
fn each_expression_takes_its_form() {
    let wrong: Vec<String> = rules()
        .filter_map(|(expression, expected)| {
            let found = Expression::parse(expression).simplified();
            (found != expected).then(|| format!("{expression}  =>  {found}, not {expected}"))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Mostly near zero or an end of the range, so that inputs are often equal or adjacent.
fn input(random: &mut fastrand::Rng, length: u32) -> Vec<u8> {
    let fill = random.choice([0, 0, 0, 0xff]).unwrap();
    let mut bytes = vec![fill; length as usize];
    bytes[0] ^= random.u8(..) >> random.u8(..8);
    match random.u8(..6) {
        _ if length > 16 => bytes.fill_with(|| random.u8(..)),
        0 | 1 => bytes.fill_with(|| random.u8(..)),
        2 => bytes[length as usize - 1] ^= 0x80,
        _ => {}
    }
    bytes
}

fn assert_values_are_kept(texts: impl Iterator<Item = String>, samples: u64) {
    let Session {
        mut terms,
        mut solver,
        ..
    } = Session::new(Config::default());
    for text in texts {
        let expression = Expression::parse(&text);
        let (term, lengths) = (expression.term(&mut terms), expression.inputs());
        for seed in 0..samples {
            let (mut random, mut path) = (fastrand::Rng::with_seed(seed), Path::default());
            let mut inputs = Inputs::new();
            for (&ordinal, &length) in &lengths {
                let bytes = input(&mut random, length);
                path.prefer(ordinal, &bytes);
                inputs.insert(ordinal, bytes);
            }
            let found = solver.evaluate(&mut terms, &path, term);
            assert_eq!(
                BigUint::from_bytes_le(&terms.constant_bytes(found).unwrap()),
                expression.value(&inputs).value,
                "{text} at {inputs:?}"
            );
        }
    }
}

#[test]
fn each_expression_keeps_its_value() {
    assert_values_are_kept(rules().map(|(text, _)| text.to_owned()), 100);
}

/// A sum of small unknowns, which may wrap at any of its widths.
fn sum(random: &mut fastrand::Rng, width: u32, depth: u32) -> String {
    let limit = 1i128 << (width - 1);
    let constants = [1, 2, 3, -1, -2, 15, -16, 100, 1 << 24, limit, limit - 9];
    let constant = random.choice(constants).unwrap();
    let Some(depth) = depth.checked_sub(random.u32(1..=2)) else {
        return format!(
            "(zext:{width} {})",
            random.choice(["a", "i", "j", "k", "p"]).unwrap()
        );
    };
    let (first, second) = (sum(random, width, depth), sum(random, width, depth));
    match random.u8(..7) {
        0 => format!("(+ {first} {second})"),
        1 => format!("(- {first} {second})"),
        2 => format!("(* {first} {constant}:{width})"),
        3 if width > 8 => format!("(zext:{width} {})", sum(random, width / 2, depth + 1)),
        4 if width > 8 => format!("(sext:{width} {})", sum(random, width / 2, depth + 1)),
        _ => format!("(+ {first} {constant}:{width})"),
    }
}

#[test]
fn a_bound_on_a_sum_means_what_its_comparison_does() {
    let comparisons = seeds(1500).map(|seed| {
        let random = &mut fastrand::Rng::with_seed(seed);
        let width = random.choice([8, 16, 32, 64]).unwrap();
        let (left, right) = (sum(random, width, 3), sum(random, width, 3));
        let relation = random.choice(["<", "<s", "=="]).unwrap();
        format!("bound ({relation} {left} {right})")
    });
    assert_values_are_kept(comparisons, 20);
}

#[test]
fn a_slice_goes_only_so_far_into_its_term() {
    let chain = (0..6).fold("x".to_owned(), |rest, _| format!("not (+ y ({rest}))"));
    let fields = (1..12).fold("zext:32 p".to_owned(), |rest, shift| {
        format!("+ (<< (zext:32 q) {shift}:32) ({rest})")
    });
    for (text, rest) in [
        (format!("bits:0:4 {chain}"), ")[0..4]"),
        (format!("bits:1:2 {fields}"), ")[1..3]"),
    ] {
        let found = Expression::parse(&text).simplified();
        assert!(found.contains(rest), "{found}");
    }
}

#[test]
fn an_integer_becomes_a_float_at_its_own_width() {
    for (signed, operand, expected) in [
        (true, "zext:64 a", "{ signed: false }(input97[0])"),
        (true, "sext:64 a", "{ signed: true }(input97[0])"),
        (false, "sext:64 a", "{ signed: false }(sext64(input97[0]))"),
    ] {
        let mut terms = Terms::new();
        let operand = Expression::parse(operand).term(&mut terms);
        let float = terms.float(FloatOp::FromInt { signed }, FloatFormat::Single, &[operand]);
        let found = terms.display(float).to_string();
        assert_eq!(found, format!("Single.FromInt {expected}"));
    }
}

#[test]
fn equal_expressions_are_one_term() {
    for pair in [
        ["+ x y", "+ y x"],
        ["+ (+ x 1:32) 1:32", "+ 2:32 x"],
        ["* (+ x 1:32) 4:32", "+ (<< x 2:32) 4:32"],
        ["== (sext:32 a) (sext:32 b)", "== b a"],
        ["== (+ x 3:32) (+ y 5:32)", "== (+ y 2:32) x"],
        ["++ (++ a b) c", "++ a (++ b c)"],
    ] {
        let mut terms = Terms::new();
        let [left, right] = pair.map(|text| Expression::parse(text).term(&mut terms));
        assert!(left == right, "{pair:?}");
    }
}
