//! Kani's attributes. Only rustc builds this crate, so it has no parser to depend on.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

fn code(text: &str) -> TokenStream {
    text.parse().expect("it is made of whole tokens")
}

/// The tokens that follow the first of these keywords.
fn after<'a>(item: &'a [TokenTree], keywords: &[&str]) -> Option<&'a [TokenTree]> {
    let position = item
        .iter()
        .position(|token| keywords.contains(&&*token.to_string()))?;
    Some(&item[position + 1..])
}

/// Makes a function one of those that a run starts from.
#[proc_macro_attribute]
pub fn proof(_: TokenStream, item: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(item.clone());
    let mut result = code(&match after(&tokens, &["fn"]) {
        Some([name, TokenTree::Group(parameters), ..])
            if parameters.stream().is_empty() && after(&tokens, &["async"]).is_none() =>
        {
            let symbol = format!(r#"concat!("__lodestone_proof.", module_path!(), "::{name}")"#);
            format!("#[inline(never)] #[unsafe(export_name = {symbol})]")
        }
        _ => {
            r#"compile_error!("a proof must be a function with no parameters that is not async");"#
                .into()
        }
    });
    result.extend(item);
    result
}

/// It is ignored: a loop is followed for as long as it runs.
#[proc_macro_attribute]
pub fn unwind(_: TokenStream, item: TokenStream) -> TokenStream {
    item
}

/// It is ignored.
#[proc_macro_attribute]
pub fn solver(_: TokenStream, item: TokenStream) -> TokenStream {
    item
}

/// For a struct or an enum with no generic parameters.
#[proc_macro_derive(Arbitrary)]
pub fn arbitrary(item: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(item);
    let (name, value) = match (after(&tokens, &["struct"]), after(&tokens, &["enum"])) {
        (Some([name, body, ..]), _) if body.to_string() != "<" => {
            (name, format!("Self {}", any_fields(body)))
        }
        (_, Some([name, TokenTree::Group(variants)])) => (name, any_variant(variants)),
        _ => return code(r#"compile_error!("implement `Arbitrary` for this type by hand");"#),
    };
    code(&format!(
        "impl lodestone::Arbitrary for {name} {{ fn any() -> Self {{ {value} }} }}"
    ))
}

/// The fields or the variants in a group, without their attributes.
fn entries(group: &Group) -> Vec<Vec<TokenTree>> {
    let (mut all, mut depth) = (vec![Vec::new()], 0u32);
    let mut tokens = group.stream().into_iter();
    while let Some(token) = tokens.next() {
        let entry = all.last_mut().expect("it starts with one");
        let in_discriminant = entry
            .get(1)
            .is_some_and(|it: &TokenTree| it.to_string() == "=");
        match &*token.to_string() {
            "#" => _ = tokens.next(),
            "," if depth == 0 => all.push(Vec::new()),
            "<" if !in_discriminant => depth += 1,
            ">" => depth = depth.saturating_sub(1),
            _ => entry.push(token),
        }
    }
    all.retain(|entry| !entry.is_empty());
    all
}

fn any_fields(body: &TokenTree) -> String {
    let TokenTree::Group(group) = body else {
        return String::new();
    };
    let field = |(position, entry): (usize, &Vec<TokenTree>)| {
        let name = match entry.iter().position(|token| token.to_string() == ":") {
            Some(colon) if group.delimiter() == Delimiter::Brace => entry[colon - 1].to_string(),
            _ => position.to_string(),
        };
        format!("{name}: lodestone::Arbitrary::any(),")
    };
    format!(
        "{{ {} }}",
        String::from_iter(entries(group).iter().enumerate().map(field))
    )
}

fn any_variant(group: &Group) -> String {
    let variants = entries(group);
    let arm = |(position, variant): (usize, &Vec<TokenTree>)| {
        let pattern = if position + 1 == variants.len() {
            "_".into()
        } else {
            position.to_string()
        };
        format!(
            "{pattern} => Self::{} {},",
            variant[0],
            variant.get(1).map(any_fields).unwrap_or_default()
        )
    };
    let arms = String::from_iter(variants.iter().enumerate().map(arm));
    format!("match <u32 as lodestone::Arbitrary>::any() {{ {arms} }}")
}
