//! JSON that people can read: bytes in hexadecimal, and small values on one line.

use serde::Serialize;

const WIDTH: usize = 100;

/// For `#[serde(with)]`: bytes as a string with two hexadecimal digits for each.
pub mod hex {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let text: String =
            (digits.filter_map(|digit| char::from_digit(digit.into(), 16))).collect();
        serializer.serialize_str(&text)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        let text = String::deserialize(deserializer)?;
        let bytes = (text.as_bytes().chunks(2))
            .map(|pair| Some((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8));
        (bytes.collect::<Option<_>>())
            .ok_or_else(|| D::Error::custom("bytes must be pairs of hexadecimal digits"))
    }
}

/// Like pretty JSON, but whatever fits on a line stays on one, and lists of numbers fill theirs.
pub fn dense(value: &impl Serialize) -> String {
    let compact = serde_json::to_string(value).expect("results are plain data");
    let mut text = String::new();
    lay_out(&compact, 0, &mut text);
    text + "\n"
}

/// `item` is a value, which may have a key in front.
fn lay_out(item: &str, indent: usize, text: &mut String) {
    let opening = punctuation(item).find(|&(_, mark)| matches!(mark, b'[' | b'{'));
    let Some((open, _)) = opening.filter(|_| indent == 0 || indent + item.len() * 9 / 8 > WIDTH)
    else {
        return push_spaced(item, text);
    };
    push_spaced(&item[..=open], text);
    let inner = &item[open + 1..item.len() - 1];
    let (mut depth, mut from) = (0, 0);
    for (at, mark) in punctuation(inner).chain([(inner.len(), b',')]) {
        match mark {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b',' if depth == 0 => {
                let element = &inner[from..at];
                let joins = from > 0
                    && element.starts_with(|first: char| first.is_ascii_digit())
                    && text.len() - text.rfind('\n').unwrap_or(0) + element.len() + 2 <= WIDTH;
                text.push_str(if from > 0 { "," } else { "" });
                match joins {
                    true => text.push(' '),
                    false => new_line(indent + 2, text),
                }
                lay_out(element, indent + 2, text);
                from = at + 1;
            }
            _ => {}
        }
    }
    new_line(indent, text);
    text.push_str(&item[item.len() - 1..]);
}

fn new_line(indent: usize, text: &mut String) {
    text.push('\n');
    text.extend(std::iter::repeat_n(' ', indent));
}

fn push_spaced(item: &str, text: &mut String) {
    let mut from = 0;
    for (at, _) in punctuation(item).filter(|&(_, mark)| matches!(mark, b',' | b':')) {
        text.push_str(&item[from..=at]);
        text.push(' ');
        from = at + 1;
    }
    text.push_str(&item[from..]);
}

/// The bytes outside strings, with their positions.
fn punctuation(json: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut quoted, mut escaped) = (false, false);
    json.bytes().enumerate().filter(move |&(_, byte)| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        !quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_json_is_the_same_value_in_short_lines() {
        let value = serde_json::json!({
            "numbers": Vec::from_iter(0..200),
            "odd \" , : [": [{"a": "}\\"}, [], {}],
            "records": vec![serde_json::json!({"offset": 8, "bytes": "00ff"}); 9],
        });
        let text = dense(&value);
        assert_eq!(value, text.parse::<serde_json::Value>().unwrap());
        assert!(text.lines().all(|line| line.len() <= WIDTH), "{text}");
        assert!(text.contains("\n    {\"bytes\": \"00ff\", \"offset\": 8},\n"));
        assert!(text.lines().count() < 30, "{text}");
    }
}
