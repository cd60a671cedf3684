//! Reads the fields of debug information by name.
//!
//! The C API hides some of them and moves others between versions. The printed form of a node has
//! them all, and is the same in every version.

use super::{Context, Metadata, Value};

/// A node such as `!DIBasicType(name: "int", size: 32)`.
pub struct Description {
    text: String,
    operands: Vec<Metadata>,
}

impl Metadata {
    pub fn describe(self, context: Context) -> Description {
        let node = context.as_value(self);
        // LLVM numbers a whole module before it prints a node that an instruction refers to.
        let uses: Vec<(Value, u32)> = (node.users())
            .flat_map(|user| (0..user.operand_count()).map(move |index| (user, index)))
            .filter(|&(user, index)| user.operand(index) == node)
            .collect();
        let point_to = |to| uses.iter().for_each(|&(user, i)| user.set_operand(i, to));
        point_to(context.as_value(context.empty_node()));
        let text = node.to_text();
        point_to(node);
        Description {
            text,
            operands: self.elements(context).into_iter().flatten().collect(),
        }
    }
}

impl Description {
    /// Such as `DIBasicType`.
    pub fn class(&self) -> &str {
        let head = self.text.split('(').next().unwrap_or_default();
        head.rsplit('!').next().unwrap_or_default()
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        let mut rest = self.text.split_once('(')?.1;
        loop {
            let (key, after) = rest.split_once(": ")?;
            let (value, next) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"')?,
                None => after.split_at(after.find([',', ')'])?),
            };
            if key.rsplit([' ', '(']).next() == Some(name) {
                return Some(value);
            }
            rest = next;
        }
    }

    pub fn name(&self) -> String {
        // Bytes beyond ASCII are printed as a backslash and two digits.
        let mut parts = self.field("name").unwrap_or_default().split('\\');
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
            bytes.extend(u8::from_str_radix(digits, 16));
            bytes.extend(rest.bytes());
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn number(&self, name: &str) -> Option<i128> {
        self.field(name)?.rsplit(' ').next()?.parse().ok()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.field("flags")
            .is_some_and(|flags| flags.contains(flag))
    }

    /// The node that a field refers to, which is printed as its address.
    pub fn node(&self, name: &str) -> Option<Metadata> {
        let digits = self.field(name)?.strip_prefix("<0x")?.strip_suffix('>')?;
        let address = usize::from_str_radix(digits, 16).ok()?;
        let mut operands = self.operands.iter().copied();
        operands.find(|operand| operand.address() == address)
    }
}
