//! Floating point: evaluation against the host, and the encodings against evaluation.

use fastrand::Rng;
use lodestone_solver::FloatFormat::{self, *};
use lodestone_solver::FloatOp::{self, *};
use lodestone_solver::{Config, Path, Rounding, Term, Terms};

use crate::{Session, sat_only, seeds, word, z3_only};

const FORMATS: [FloatFormat; 5] = [Half, Single, Double, Extended, Quad];

/// Favours the places where floating point is delicate: zeros, subnormals, ties, infinities, NaN.
fn arbitrary(random: &mut Rng, format: FloatFormat) -> u128 {
    let exponent_bits = [5, 8, 11, 15, 15][format as usize];
    let (stored, top) = (format.width() - 1 - exponent_bits, (1 << exponent_bits) - 1);
    let exponent = match random.u8(..8) {
        0 => random.choice([0, 0, 1, top - 1, top, top]).unwrap(),
        1 => random.u128(..=top),
        2 => (top / 2 + random.u128(..70)).min(top),
        _ => top / 2 + random.u128(..12) - 3,
    };
    let bits = random
        .choice([
            0,
            u128::MAX,
            random.clone().u128(..),
            random.clone().u128(..),
        ])
        .unwrap();
    let mut significand =
        (bits << random.choice([0, random.clone().u32(..stored)]).unwrap()) % (1 << stored);
    if format == Extended && random.u8(..16) != 0 {
        significand = (significand % (1 << 63)) | (u128::from(exponent != 0) << 63);
    }
    (u128::from(random.bool()) << exponent_bits | exponent) << stored | significand
}

fn constant(terms: &mut Terms, width: u32, bits: u128) -> Term {
    terms.wide_constant(width, &[bits as u64, (bits >> 64) as u64])
}

macro_rules! against_host {
    ($name:ident, $float:ty, $format:expr) => {
        #[test]
        fn $name() {
            let terms = &mut Terms::new();
            for seed in seeds(2000) {
                let mut random = Rng::with_seed(seed);
                let bits = [(); 3].map(|()| arbitrary(&mut random, $format));
                let [a, b, c] = bits.map(|bits| <$float>::from_bits(bits as _));
                let [x, y, z] = bits.map(|bits| constant(terms, $format.width(), bits));
                let float = |value: $float| u64::from(value.to_bits());
                let fits = |min: f64, max: f64| (min..max).contains(&f64::from(a.trunc()));
                let int = u64::from(if fits(-2147483648.0, 2147483648.0) {
                    a as i32
                } else {
                    i32::MIN
                } as u32);
                let unsigned = if fits(0.0, 18446744073709551616.0) {
                    a as u64
                } else {
                    1 << 63
                };
                let unsigned_wide = constant(terms, 128, (bits[0] << 60) ^ bits[1]);
                let signed_wide = terms.sign_extend(x, 100);
                let cases: [(FloatOp, &[Term], u64); _] = [
                    (Add, &[x, y], float(a + b)),
                    (Sub, &[x, y], float(a - b)),
                    (Mul, &[x, y], float(a * b)),
                    (Div, &[x, y], float(a / b)),
                    (Rem, &[x, y], float(a % b)),
                    (Sqrt, &[x], float(a.sqrt())),
                    (FusedMulAdd, &[x, y, z], float(a.mul_add(b, c))),
                    (Min, &[x, y], float(if a < b || b.is_nan() { a } else { b })),
                    (Max, &[x, y], float(if a > b || b.is_nan() { a } else { b })),
                    (
                        RoundToIntegral(Rounding::NearestEven),
                        &[x],
                        float(a.round_ties_even()),
                    ),
                    (
                        RoundToIntegral(Rounding::NearestAway),
                        &[x],
                        float(a.round()),
                    ),
                    (RoundToIntegral(Rounding::Down), &[x], float(a.floor())),
                    (RoundToIntegral(Rounding::Up), &[x], float(a.ceil())),
                    (
                        RoundToIntegral(Rounding::TowardZero),
                        &[x],
                        float(a.trunc()),
                    ),
                    (Less, &[x, y], (a < b).into()),
                    (Equal, &[x, y], (a == b).into()),
                    (Unordered, &[x, y], a.partial_cmp(&b).is_none().into()),
                    (
                        ToInt {
                            signed: true,
                            width: 32,
                        },
                        &[x],
                        int,
                    ),
                    (
                        ToInt {
                            signed: false,
                            width: 64,
                        },
                        &[x],
                        unsigned,
                    ),
                    (
                        FromInt { signed: false },
                        &[unsigned_wide],
                        float(((bits[0] << 60) ^ bits[1]) as $float),
                    ),
                    (
                        FromInt { signed: true },
                        &[signed_wide],
                        float(a.to_bits().cast_signed() as $float),
                    ),
                ];
                for (op, operands, expected) in cases {
                    let result = terms.float(op, $format, operands);
                    let gives_float = !matches!(op, Less | Equal | Unordered | ToInt { .. });
                    if gives_float && <$float>::from_bits(expected as _).is_nan() {
                        // Which NaN the host gives is up to the compiler.
                        assert!(<$float>::from_bits(terms.as_u64(result).unwrap() as _).is_nan());
                        continue;
                    }
                    assert_eq!(
                        terms.as_u64(result),
                        Some(expected),
                        "{op:?} of {a:e}, {b:e}, {c:e}"
                    );
                    if matches!(op, FusedMulAdd | FromInt { .. }) {
                        continue;
                    }
                    // A quad has over twice the precision, so rounding twice does no harm.
                    let widened: Vec<_> = operands
                        .iter()
                        .map(|&operand| terms.float(Convert(Quad), $format, &[operand]))
                        .collect();
                    let mut in_software = terms.float(op, Quad, &widened);
                    if terms.width(in_software) == 128 {
                        in_software = terms.float(Convert($format), Quad, &[in_software]);
                    }
                    assert_eq!(in_software, result, "{op:?} of {a:e}, {b:e} as quads");
                }
            }
        }
    };
}

against_host!(singles_match_the_host, f32, Single);
against_host!(doubles_match_the_host, f64, Double);

#[test]
fn nans_are_passed_on_as_on_x86() {
    let terms = &mut Terms::new();
    let cases: [(FloatOp, FloatFormat, &[u128], u128); _] = [
        (Div, Single, &[0, 0], 0xffc0_0000),
        (Sub, Single, &[0x3f80_0000, 0x7f80_0001], 0x7fc0_0001),
        (Add, Single, &[0x7fc0_0002, 0xffc0_0003], 0x7fc0_0002),
        (
            Convert(Double),
            Single,
            &[0x7fc0_0000],
            0x7ff8_0000_0000_0000,
        ),
        (
            Convert(Single),
            Double,
            &[0xfff0_0000_2000_0001],
            0xffc0_0001,
        ),
        (
            Convert(Extended),
            Double,
            &[0x7ff8_0000_0000_0001],
            0x7fff_c000_0000_0000_0800,
        ),
        (
            Convert(Double),
            Extended,
            &[0x3fff_0000_0000_0000_0001],
            0xfff8_0000_0000_0000,
        ),
    ];
    for (op, format, operands, expected) in cases {
        let operands: Vec<_> = operands
            .iter()
            .map(|&bits| constant(terms, format.width(), bits))
            .collect();
        let result = terms.float(op, format, &operands);
        assert_eq!(
            result,
            constant(terms, terms.width(result), expected),
            "{op:?} of {format:?}"
        );
    }
}

/// Every operation, with its number of operands.
fn operations() -> impl Iterator<Item = (FloatOp, usize)> {
    use Rounding::*;
    let roundings = [NearestEven, NearestAway, Down, Up, TowardZero].map(RoundToIntegral);
    let integers = [false, true].into_iter().flat_map(|signed| {
        [1, 32, 128]
            .map(|width| ToInt { signed, width })
            .into_iter()
            .chain([FromInt { signed }])
    });
    let unary = integers
        .chain(roundings)
        .chain(FORMATS.map(Convert))
        .chain([Sqrt]);
    let binary = [Add, Sub, Mul, Div, Rem, Min, Max, Less, Equal, Unordered];
    unary
        .map(|op| (op, 1))
        .chain(binary.map(|op| (op, 2)))
        .chain([(FusedMulAdd, 3)])
}

/// With its operands pinned, an operation can have its evaluated result and no other.
fn check_encoding(
    session: &mut Session,
    random: &mut Rng,
    format: FloatFormat,
    (op, arity): (FloatOp, usize),
) {
    session.path = Path::default();
    let (mut unknowns, mut constants) = (Vec::new(), Vec::new());
    let first = arbitrary(random, format);
    for ordinal in 0..arity as u32 {
        let bits = if ordinal == 0 || random.u8(..8) == 0 {
            first ^ random.u128(..2)
        } else {
            arbitrary(random, format)
        };
        let (unknown, value) = (
            word(&mut session.terms, ordinal, 0, format.width() / 8),
            constant(&mut session.terms, format.width(), bits),
        );
        session.path.prefer(ordinal, &bits.to_le_bytes());
        let pinned = session.terms.equal(unknown, value);
        session.assume(pinned);
        unknowns.push(unknown);
        constants.push(value);
    }
    let (symbolic, expected) = (
        session.terms.float(op, format, &unknowns),
        session.terms.float(op, format, &constants),
    );
    let same = session.terms.equal(symbolic, expected);
    let different = session.terms.not(same);
    let answer = session
        .solver
        .check(&mut session.terms, &session.path, different);
    let shown: Vec<_> = constants
        .iter()
        .chain([&expected])
        .map(|&term| session.terms.display(term).to_string())
        .collect();
    assert!(
        matches!(answer, lodestone_solver::Answer::Unsat),
        "{format:?} {op:?} {shown:?}: {answer:?} {}",
        session.solver.last_unknown()
    );
}

#[test]
fn z3_agrees_with_evaluation() {
    let mut session = Session::new(z3_only());
    for seed in seeds(5) {
        let (mut random, format) = (Rng::with_seed(seed), FORMATS[seed as usize % 5]);
        for operation in operations() {
            check_encoding(&mut session, &mut random, format, operation);
        }
    }
}

#[test]
fn circuits_agree_with_evaluation() {
    for (format, count) in FORMATS.into_iter().zip([100, 30, 8, 8, 3]) {
        for operation in operations().filter(|(op, _)| *op != Rem) {
            let mut session = Session::new(sat_only());
            for seed in seeds(count) {
                check_encoding(&mut session, &mut Rng::with_seed(seed), format, operation);
            }
        }
    }
}

#[test]
fn a_float_that_absorbs_one_is_found() {
    for config in [z3_only(), sat_only(), Config::default()] {
        let mut session = Session::new(config);
        let terms = &mut session.terms;
        let x = word(terms, 0, 0, 4);
        let [one, limit] =
            [1.0f32, 16_777_218.0].map(|value| terms.constant(32, value.to_bits().into()));
        let next = terms.float(Add, Single, &[x, one]);
        for (op, operands) in [(Less, [one, x]), (Less, [x, limit]), (Equal, [next, x])] {
            let condition = session.terms.float(op, Single, &operands);
            session.assume(condition);
        }
        assert_eq!(f32::from_bits(session.value(x) as u32), 16_777_216.0);
    }
}
