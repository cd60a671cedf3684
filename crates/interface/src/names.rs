//! What the names of functions, parameters and headers suggest. C's types say too little to do without them.

use heck::ToSnakeCase;

/// In lower case: `GifFreeMapObject` has `gif`, `free`, `map` and `object`.
fn words(name: &str) -> Vec<String> {
    let snake = name.to_snake_case();
    let words = (snake
        .split('_')
        .map(|it| it.trim_end_matches(char::is_numeric)))
    .flat_map(
        |word| match word.strip_suffix("init").filter(|stem| stem.len() > 2) {
            Some(stem) => [stem, "init"],
            None => [word, ""],
        },
    );
    words.filter(|it| !it.is_empty()).map(Into::into).collect()
}

/// Also as the start of a longer word, as `write` is in `writecopy`.
pub fn is_of_family(name: &str, family: &str) -> bool {
    words(name)
        .iter()
        .any(|word| word == family || (family.len() > 3 && word.starts_with(family)))
}

fn has_word(name: &str, list: &str) -> bool {
    (words(name).iter()).any(|word| list.split(' ').any(|listed| listed == word))
}

fn ends_with_word(name: &str, list: &str) -> bool {
    (words(name).last()).is_some_and(|word| list.split(' ').any(|listed| listed == word))
}

pub fn is_initialiser(function: &str) -> bool {
    has_word(
        function,
        "init initialize initialise setup new create make open start starts begin",
    ) || function.to_lowercase().ends_with("init") && !is_destructor(function, 1)
}

pub fn is_constructor(function: &str) -> bool {
    has_word(function, "new create open init make")
}

/// With more parameters, `delete` and its like may be about a part of the object.
pub fn is_destructor(function: &str, parameters: usize) -> bool {
    const ANYWHERE: &str = "free destroy close dispose cleanup deinit uninit";
    const AT_THE_END: &str = "delete del end release term terminate done clear fini";
    match parameters {
        1 => has_word(function, ANYWHERE) || ends_with_word(function, AT_THE_END),
        _ => has_word(function, "destroy close deinit") || ends_with_word(function, "free"),
    }
}

/// Whether the object is empty afterwards, and may as well be used again.
pub fn only_empties(function: &str) -> bool {
    ends_with_word(function, "clear")
}

pub fn drops_reference(function: &str) -> bool {
    has_word(function, "decref unref") || ends_with_word(function, "put")
}

pub fn is_getter(function: &str) -> bool {
    has_word(function, "get is has size length count error value") && !has_word(function, "set")
}

pub fn is_printer(function: &str) -> bool {
    has_word(
        function,
        "print dump dumps format serialize serialise stringify save",
    ) || function.contains("to_str")
}

pub fn is_length(name: &str) -> bool {
    lodestone_ir::names_a_length(name)
        || has_word(name, "len length size count avail nbytes nmemb num")
}

/// Of a number beside bytes. Others, such as `count`, may be in another unit, or about something else.
pub fn is_size_in_bytes(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "n"
        || ["len", "size", "sz", "bytes", "cap"]
            .iter()
            .any(|it| name.contains(it))
}

pub fn is_other_than_length(name: &str) -> bool {
    is_setting(name)
        || has_word(
            name,
            "flag index idx i offset off pos position seed max limit width",
        )
}

/// As a step that makes an object ready would be.
pub fn prepares(function: &str) -> bool {
    has_word(
        function,
        "set attach bind connect start begin open load use setup prepare reset configure seed",
    )
}

/// The words in which two names differ, if those are one each and not the last: `e` and `d` for `EGifOpen` and
/// `DGifOpen`.
pub fn families(one: &str, other: &str) -> Option<(String, String)> {
    let (one, other) = (words(one), words(other));
    let is_alike = one.len() == other.len() && one.last() == other.last();
    let mut pairs = one.into_iter().zip(other).filter(|it| it.0 != it.1);
    pairs.next().filter(|_| is_alike && pairs.next().is_none())
}

/// A number that is never meant to be negative.
pub fn is_amount(name: &str) -> bool {
    is_length(name) || has_word(name, "width height w h capacity cap bits depth max limit")
}

pub fn is_end(name: &str) -> bool {
    has_word(name, "end last limit stop")
}

pub fn is_path(name: &str) -> bool {
    has_word(name, "filename fname pathname filepath")
        || ends_with_word(name, "file")
        || name == "path"
        || (has_word(name, "file") && has_word(name, "name path"))
}

pub fn is_descriptor(name: &str) -> bool {
    has_word(name, "fd fildes fileno") || (has_word(name, "file") && has_word(name, "handle desc"))
}

/// A member that is meant for the caller to choose.
pub fn is_setting(name: &str) -> bool {
    has_word(name, "flags options opts mode")
}

/// The caller moves these on between calls, as in zlib's streams.
pub fn is_cursor(name: &str) -> bool {
    matches!(name, "next_in" | "next_out")
}

pub fn frees(name: &str) -> bool {
    ["free", "dealloc", "release"]
        .iter()
        .any(|word| name.to_lowercase().contains(word))
}

pub fn is_private(name: &str) -> bool {
    name.starts_with('_') || has_word(name, "private priv internal internals int impl detail guts")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_removes_a_part_is_no_destructor() {
        assert!(is_destructor("cJSON_Delete", 1));
        assert!(is_destructor("GifFreeMapObject", 1));
        assert!(is_destructor("DGifCloseFile", 2));
        assert!(!is_destructor("list_delete_first", 1));
        assert!(!is_destructor("table_delete", 2));
        assert!(is_initialiser("deflateInit2_") && !is_initialiser("codec_deinit"));
    }
}
