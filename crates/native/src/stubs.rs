//! C definitions for the functions that the run did not know.
//!
//! They stand in even for functions that the native C library has, so that a replay does what the run
//! assumed, and calls nothing that the run did not.

use std::fmt::Write;

use lodestone_cases::{Manifest, Scalar, UnknownFunction};

pub fn symbol(index: usize) -> String {
    format!("__lodestone_unknown_{index}")
}

pub fn source(manifest: &Manifest) -> String {
    let mut out = String::new();
    for (index, UnknownFunction { name, results, .. }) in
        manifest.unknown_functions.iter().enumerate()
    {
        let symbol = symbol(index);
        let name: String = name.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        if !manifest.unconstrained_results {
            let _ = writeln!(out, "void {symbol}(void) {{ reach_unknown(\"{name}\"); }}");
            continue;
        }
        if results.is_empty() {
            let _ = writeln!(out, "void {symbol}(void) {{}}");
            continue;
        }
        let (mut fields, mut copies, mut size) = (String::new(), String::new(), 0);
        for (field, &result) in results.iter().enumerate() {
            let (Scalar::Integer(bits) | Scalar::Float(bits)) = result;
            let bytes = bits.div_ceil(8);
            let _ = write!(fields, "{} f{field}; ", c_type(result));
            let _ = write!(
                copies,
                "memcpy(&result.f{field}, input + {size}, {bytes}); "
            );
            if result == Scalar::Integer(1) {
                let _ = write!(copies, "result.f{field} &= 1; ");
            }
            size += bytes;
        }
        let (returned, member) = match results.as_slice() {
            &[only] => (c_type(only).into(), ".f0"),
            _ => (format!("struct result{index}"), ""),
        };
        let _ = writeln!(
            out,
            "struct result{index} {{ {fields}}};
            {returned} {symbol}(void) {{
              char input[{size}];
              struct result{index} result = {{0}};
              klee_make_symbolic(input, sizeof input, \"result of {name}\");
              {copies}
              return result{member};
            }}"
        );
    }
    out
}

fn c_type(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Integer(..=8) => "uint8_t",
        Scalar::Integer(9..=16) => "uint16_t",
        Scalar::Integer(17..=32) => "uint32_t",
        Scalar::Integer(33..=64) => "uint64_t",
        Scalar::Integer(_) => "unsigned __int128",
        Scalar::Float(..=16) => "_Float16",
        Scalar::Float(17..=32) => "float",
        Scalar::Float(33..=64) => "double",
        Scalar::Float(65..=80) => "long double",
        Scalar::Float(_) => "__float128",
    }
}
