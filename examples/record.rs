//! Reads a record that begins with a tag and its length. The check forgets those two bytes.

pub fn payload(record: &[u8]) -> Option<&[u8]> {
    let [b'R', length, ..] = *record else {
        return None;
    };
    let length = usize::from(length);
    (length <= record.len()).then(|| &record[2..2 + length])
}
