//! The rewrites that speed depends on. Each line says that two expressions are one term.

use lodestone_solver::{BinaryOp, Comparison, Term, Terms};

use crate::word;

/// Builds a term from a prefix expression. `5:32` is a constant, `x`, `y` and `z` are unknown
/// words of 32 bits, `a` and `b` are unknown bytes, and `zeros` and `text` are arrays.
fn build<'a>(terms: &mut Terms, tokens: &mut impl Iterator<Item = &'a str>) -> Term {
    let token = tokens.next().unwrap();
    let (name, numbers) = token.split_once(':').unwrap_or((token, "0"));
    let numbers: Vec<u32> = numbers
        .split(':')
        .map(|number| number.parse().unwrap())
        .collect();
    let mut operands = Vec::new();
    let arity = match name {
        "x" | "y" | "z" => return word(terms, u32::from(name.as_bytes()[0]), 0, 4),
        "a" | "b" => return word(terms, u32::from(name.as_bytes()[0]), 0, 1),
        "zeros" => return terms.table(&[0; 1024]),
        "text" => return terms.input(0, 300),
        _ if name.parse::<u64>().is_ok() => {
            return terms.constant(numbers[0], name.parse().unwrap());
        }
        "zext" | "sext" | "bits" | "not" => 1,
        "ite" | "write" => 3,
        _ => 2,
    };
    operands.resize_with(arity, || build(terms, tokens));
    let [a, b, c] = [0, 1, 2].map(|position| operands[position % arity]);
    match name {
        "zext" => terms.zero_extend(a, numbers[0]),
        "sext" => terms.sign_extend(a, numbers[0]),
        "bits" => terms.extract(a, numbers[0], numbers[1]),
        "not" => terms.not(a),
        "ite" => terms.ite(a, b, c),
        "write" => terms.write(a, b, c),
        "read" => terms.read(a, b, numbers[0]),
        "++" => terms.concat(a, b),
        "==" => terms.equal(a, b),
        "<" => terms.compare(Comparison::Ult, a, b),
        "<s" => terms.compare(Comparison::Slt, a, b),
        _ => {
            use BinaryOp::*;
            let ops = [
                ("+", Add),
                ("-", Sub),
                ("*", Mul),
                ("/s", SDiv),
                ("%", URem),
                ("&", And),
                ("|", Or),
                ("<<", Shl),
                (">>", LShr),
            ];
            terms.binary(ops.iter().find(|op| op.0 == name).unwrap().1, a, b)
        }
    }
}

#[track_caller]
fn are_one(left: &str, right: &str) -> Result<(), String> {
    let mut terms = Terms::new();
    let [left, right] = [left, right].map(|text| {
        build(
            &mut terms,
            &mut text
                .split([' ', '(', ')'])
                .filter(|token| !token.is_empty()),
        )
    });
    if left == right {
        Ok(())
    } else {
        Err(format!(
            "{} is not {}",
            terms.display(left),
            terms.display(right)
        ))
    }
}

#[track_caller]
fn same(left: &str, right: &str) {
    are_one(left, right).unwrap();
}

#[test]
fn sums() {
    same("+ x y", "+ y x");
    same("+ (+ x 1:32) 1:32", "+ 2:32 x");
    same("- (+ x y) x", "y");
    same("- (+ (+ 4096:32 y) x) (+ x 4096:32)", "y");
    same("- (+ x y) (+ z x)", "- y z");
    same("+ (- x y) y", "x");
    same("* (+ x 1:32) 4:32", "+ (<< x 2:32) 4:32");
    same("/s (* (sext:64 x) 12:64) 12:64", "sext:64 x");
}

#[test]
fn slices() {
    same(
        "bits:0:32 (+ (* (sext:64 x) 4:64) 8:64)",
        "+ (* x 4:32) 8:32",
    );
    same(
        "% (+ (zext:32 a) 1:32) 16:32",
        "zext:32 (+ (bits:0:4 a) 1:4)",
    );
    same("& x 255:32", "zext:32 (bits:0:8 x)");
    same("++ (bits:8:24 (+ x y)) (bits:0:8 (+ x y))", "+ x y");
    same("++ (bits:8:8 (sext:32 a)) a", "sext:16 a");
    same("| (<< (zext:32 a) 8:32) (zext:32 b)", "zext:32 (++ a b)");
    same(">> (zext:32 a) 8:32", "0:32");
    let bit_reader = "(+ (zext:32 a) (<< (zext:32 b) 8:32))";
    same(&format!("bits:9:3 {bit_reader}"), "bits:1:3 b");
    same(
        &format!("bits:6:4 {bit_reader}"),
        "++ (bits:0:2 b) (bits:6:2 a)",
    );
}

#[test]
fn comparisons() {
    same("== (sext:32 a) 42:32", "== a 42:8");
    same("== (sext:32 a) (sext:32 b)", "== b a");
    same("<s (zext:32 a) 10:32", "< a 10:8");
    same("< (zext:32 a) 256:32", "1:1");
    same("== (* x 2:32) 7:32", "0:1");
    same("== (+ x 3:32) (+ y 5:32)", "== (+ y 2:32) x");
    same("== (zext:32 (< x y)) 0:32", "not (< x y)");
    same("== (ite (< x y) x y) z", "ite (< x y) (== x z) (== y z)");
}

#[test]
fn a_loop_condition_keeps_its_shape() {
    assert!(are_one("< 0:32 x", "not (== x 0:32)").is_err());
}

#[test]
fn arrays() {
    same("read:4 (write zeros (zext:32 a) x) (zext:32 a)", "x");
    same(
        "read:1 (write zeros (zext:32 a) x) (+ (zext:32 a) 1:32)",
        "bits:8:8 x",
    );
    same(
        "read:4 (write zeros (* (zext:32 a) 4:32) x) (* (zext:32 b) 4:32)",
        "ite (== a b) x 0:32",
    );
    same("read:1 (write zeros 256:32 b) (zext:32 a)", "0:8");
    same(
        "++ (read:1 text (+ x 1:32)) (read:1 text x)",
        "read:2 text x",
    );
    same("read:2 text 299:32", "zext:16 (read:1 text 299:32)");
}
