//! For `#[serde(with)]`: bytes as a string of hexadecimal pairs, with an error that says so.

pub use hex::serialize;
use serde::Deserializer;
use serde::de::Error;

pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    hex::deserialize(deserializer)
        .map_err(|_| D::Error::custom("bytes must be pairs of hexadecimal digits"))
}
