//! Writes an SQLite database that has one small table of integers, as KLEE's `run.stats` does.
//!
//! The file is two pages, each a leaf of a table b-tree: the schema, and the rows. That is a small part
//! of the format (<https://www.sqlite.org/fileformat2.html>), and spares us linking SQLite.

const PAGE: usize = 1 << 15;
const FILE_HEADER: usize = 100;
const LEAF_HEADER: usize = 8;
const TABLE_LEAF: u8 = 13;

enum Value<'a> {
    Integer(u64),
    Text(&'a str),
}

/// Returns `None` if the rows do not fit one page, which holds about 3,000 numbers.
pub fn sqlite_table<const N: usize>(
    name: &str,
    columns: [&str; N],
    rows: &[[u64; N]],
) -> Option<Vec<u8>> {
    let definition = format!(
        "CREATE TABLE {name} ({} INTEGER)",
        columns.join(" INTEGER, ")
    );
    let schema = [
        Value::Text("table"),
        Value::Text(name),
        Value::Text(name),
        Value::Integer(2),
        Value::Text(&definition),
    ];
    let mut file = leaf(FILE_HEADER, &[record(&schema)])?;
    file[..16].copy_from_slice(b"SQLite format 3\0");
    file[16..18].copy_from_slice(&(PAGE as u16).to_be_bytes());
    // The write and read versions, the bytes reserved on each page, and three fixed fractions.
    file[18..24].copy_from_slice(&[1, 1, 0, 64, 32, 32]);
    // The change counter, page count, schema cookie, schema format, UTF-8, and the counter again.
    for (offset, value) in [(24, 1u32), (28, 2), (40, 1), (44, 4), (56, 1), (92, 1)] {
        file[offset..offset + 4].copy_from_slice(&value.to_be_bytes());
    }
    let records: Vec<_> = rows
        .iter()
        .map(|row| record(&row.map(Value::Integer)))
        .collect();
    file.extend(leaf(0, &records)?);
    Some(file)
}

/// Cells fill the page from its end, and their offsets follow the header, which begins at `start`.
fn leaf(start: usize, records: &[Vec<u8>]) -> Option<Vec<u8>> {
    let mut page = vec![0; PAGE];
    let offsets = start + LEAF_HEADER;
    let mut top = PAGE;
    for (index, record) in records.iter().enumerate() {
        let cell = [&varint(record.len()), &varint(index + 1), record.as_slice()].concat();
        top = top
            .checked_sub(cell.len())
            .filter(|&top| top >= offsets + 2 * records.len())?;
        page[top..][..cell.len()].copy_from_slice(&cell);
        page[offsets + 2 * index..][..2].copy_from_slice(&(top as u16).to_be_bytes());
    }
    page[start] = TABLE_LEAF;
    page[start + 3..][..2].copy_from_slice(&(records.len() as u16).to_be_bytes());
    page[start + 5..][..2].copy_from_slice(&(top as u16).to_be_bytes());
    Some(page)
}

fn record(values: &[Value]) -> Vec<u8> {
    let (mut types, mut body) = (Vec::new(), Vec::new());
    for value in values {
        match value {
            Value::Integer(number) => {
                types.push(6);
                body.extend(number.to_be_bytes());
            }
            Value::Text(text) => {
                types.extend(varint(13 + 2 * text.len()));
                body.extend(text.as_bytes());
            }
        }
    }
    assert!(
        types.len() < 127,
        "the header's length counts itself as one byte"
    );
    [varint(types.len() + 1), types, body].concat()
}

fn varint(mut value: usize) -> Vec<u8> {
    let mut bytes = vec![value as u8 & 0x7f];
    while value > 0x7f {
        value >>= 7;
        bytes.insert(0, value as u8 | 0x80);
    }
    bytes
}
