//! The languages of sources, and the names that they give to functions.

use std::path::Path;

use cpp_demangle::DemangleOptions;

use crate::llvm::Value;

/// Begins the symbol of a function that has `#[kani::proof]`. Its path follows.
pub const PROOF: &str = "__lodestone_proof.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Rust,
}

impl Language {
    /// As the compilers tell it, by the extension.
    pub fn of(path: &Path) -> Option<Language> {
        Some(match path.extension()?.to_str()? {
            "c" | "i" => Language::C,
            "cc" | "cpp" | "cxx" | "c++" | "cp" | "C" | "CC" | "CPP" | "CXX" | "ii" => {
                Language::Cxx
            }
            "rs" => Language::Rust,
            _ => return None,
        })
    }
}

pub fn is_rust(function: Value) -> bool {
    let file = function.subprogram().and_then(|it| it.file());
    file.is_some_and(|file| file.path().0.ends_with(".rs"))
}

/// What the source calls a symbol: a C++ or Rust name with its namespaces, and without parameters.
pub fn source_name(symbol: &str) -> String {
    if let Some(path) = symbol.strip_prefix(PROOF) {
        return path.to_owned();
    }
    // Linkers and optimisers tell copies apart by suffixes.
    let stem = &symbol[..symbol
        .find('.')
        .filter(|&dot| dot > 0)
        .unwrap_or(symbol.len())];
    // Rust's older scheme looks like C++'s, and ends in a hash.
    if (symbol.starts_with("_R") || symbol.contains("17h"))
        && let Ok(name) = rustc_demangle::try_demangle(symbol)
    {
        return format!("{name:#}");
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    let parsed = stem
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(stem).ok());
    let name = parsed
        .flatten()
        .and_then(|it| it.demangle_with_options(&options).ok());
    name.map_or(stem.to_owned(), |name| {
        name.replace("[abi:cxx11]", "")
            .replace("std::__cxx11::", "std::")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_get_the_names_of_the_source() {
        for (symbol, name) in [
            ("parse.12", "parse"),
            ("_ZN4json6Reader5parseEPKcm", "json::Reader::parse"),
            ("_ZL4nameB5cxx11i.3", "name"),
            ("_Z3maxIiET_S0_S0_", "max<int>"),
            ("_ZN4demo5parse17h0123456789abcdefE", "demo::parse"),
            ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
            ("_Zebra", "_Zebra"),
        ] {
            assert_eq!(source_name(symbol), name);
        }
    }
}
