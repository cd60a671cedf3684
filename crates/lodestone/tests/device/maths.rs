//! The device's `<math.h>`, against the host's.

use std::fs;

use lodestone_device::{Core, Input};

use crate::{build, run};

/// The name, the host's function and the relative error that is allowed.
type Function = (&'static str, fn(f64, f64) -> f64, f64);

const FUNCTIONS: [Function; 25] = [
    ("trunc(x)", |x, _| x.trunc(), 0.0),
    ("floor(x)", |x, _| x.floor(), 0.0),
    ("ceil(x)", |x, _| x.ceil(), 0.0),
    ("round(x)", |x, _| x.round(), 0.0),
    ("rint(x)", |x, _| x.round_ties_even(), 0.0),
    ("sqrt(x)", |x, _| x.sqrt(), 0.0),
    ("sqrtf(x)", |x, _| (x as f32).sqrt().into(), 0.0),
    ("fmod(x, y)", |x, y| x % y, 0.0),
    ("fmin(x, y)", f64::min, 0.0),
    ("hypot(x, y)", f64::hypot, 1e-13),
    ("exp(x)", |x, _| x.exp(), 1e-13),
    ("exp2(x)", |x, _| x.exp2(), 1e-13),
    ("log(x)", |x, _| x.ln(), 1e-13),
    ("log2(x)", |x, _| x.log2(), 1e-13),
    ("floor(log10(x))", |x, _| x.log10().floor(), 0.0),
    ("pow(x, y)", f64::powf, 1e-12),
    ("sin(x)", |x, _| x.sin(), 1e-13),
    ("cos(x)", |x, _| x.cos(), 1e-13),
    ("tan(x)", |x, _| x.tan(), 1e-13),
    ("asin(x)", |x, _| x.asin(), 1e-13),
    ("acos(x)", |x, _| x.acos(), 1e-13),
    ("atan2(x, y)", f64::atan2, 1e-13),
    ("sinh(x)", |x, _| x.sinh(), 1e-13),
    ("cosh(x)", |x, _| x.cosh(), 1e-13),
    ("tanh(x)", |x, _| x.tanh(), 1e-13),
];

#[test]
fn is_as_exact_as_it_claims() {
    let source = format!(
        "#include <math.h>\n#include <unistd.h>\nint main(void) {{\n\
         for (double x, y; read(0, &x, 8) == 8 && read(0, &y, 8) == 8;) {{\n\
         double results[] = {{{}}}; write(1, results, sizeof results); }} }}",
        FUNCTIONS.map(|function| function.0).join(", ")
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.c"), source).unwrap();
    let firmware = build("clang-19", folder.path().join("p.c"), false).firmware;

    let mut random = fastrand::Rng::with_seed(2);
    let special = [
        0.0,
        1.0,
        -1.0,
        2.5,
        -0.5,
        1000.0,
        -3.0,
        f64::INFINITY,
        f64::NAN,
    ];
    let mut number = || match random.u8(0..3) {
        0 => special[random.usize(..special.len())],
        _ => (random.f64() - 0.4) * 10f64.powi(random.i32(-3..3)),
    };
    for _ in 0..8 {
        let pairs = [(); 10].map(|()| [number(), number()]);
        let stdin = pairs
            .as_flattened()
            .iter()
            .flat_map(|number| number.to_le_bytes())
            .collect();
        let output = run(
            Core::BuiltIn,
            &firmware,
            &Input {
                stdin,
                ..Input::default()
            },
        )
        .output;
        let mut results = output
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f64::from_le_bytes(bytes));
        for [x, y] in pairs {
            for (name, function, error) in FUNCTIONS {
                let (ours, theirs) = (results.next().unwrap(), function(x, y));
                let agree = ours == theirs
                    || (ours / theirs - 1.0).abs() <= error
                    || ours.is_nan() && theirs.is_nan();
                assert!(agree, "{name} for {x} and {y} is {theirs}, not {ours}");
            }
        }
    }
}
