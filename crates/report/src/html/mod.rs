//! Pages that are one file each, and use no network.
//!
//! Whatever came from the user is JSON in a data block, and the scripts make only text nodes of it.
//! So no name or source line can become markup.

mod report;
mod trace;

pub use report::report_page;
pub use trace::{evaluation_page, prediction_page};

use serde_json::Value;

const STYLE: &str = include_str!("../../assets/page.css");
const SHARED_SCRIPTS: [&str; 4] = [
    include_str!("../../assets/dom.js"),
    include_str!("../../assets/address.js"),
    include_str!("../../assets/code.js"),
    include_str!("../../assets/chart.js"),
];

fn list<T>(items: impl IntoIterator<Item = T>, convert: impl FnMut(T) -> Value) -> Value {
    items.into_iter().map(convert).collect()
}

/// `scripts` are modules, each after those that it imports.
fn page(scripts: &[&str], data: &Value) -> String {
    // In JSON these occur only inside strings, where the escape means the same.
    let data = data.to_string().replace('<', "\\u003c");
    let lines = (SHARED_SCRIPTS.iter().chain(scripts)).flat_map(|script| script.lines());
    let script: Vec<_> = lines.filter(|line| !line.starts_with("import ")).collect();
    let script = script.join("\n");
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Lodestone</title>
<style>
{STYLE}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script id="data" type="application/json">{data}</script>
<script type="module">
{script}
</script>
"#
    )
}
