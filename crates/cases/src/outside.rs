//! What a program can learn from outside itself, apart from its arguments and files.

use serde::{Deserialize, Serialize};

use crate::Text;

/// The default is KLEE's way: every value is fixed, silently, and the clock moves only in a sleep.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outside {
    /// Whether relying on a fixed value is a gap. Time then passes as the program runs.
    pub strict: bool,
    pub symbolic_clock: bool,
    pub symbolic_random: bool,
    /// The fixed values that the user accepts.
    pub accepted: Vec<Topic>,
    /// The variables that the user has declared to be unset.
    pub unset_variables: Vec<Text>,
    /// Whether the program can go through `environ` itself.
    pub lists_environment: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<Device>,
    /// The symbols of the interrupt handlers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub interrupts: Vec<String>,
}

/// Memory of which each read is a new input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Device {
    Range {
        address: u64,
        size: u64,
    },
    /// A global variable, by its symbol.
    Variable(String),
}

impl Device {
    pub fn holds(&self, at: u64) -> bool {
        matches!(*self, Device::Range { address, size } if at.wrapping_sub(address) < size)
    }
}

/// As `--device-memory` takes it.
impl std::str::FromStr for Device {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |word: &str| {
            let digits = word.trim().to_lowercase().replace('_', "");
            match digits.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(digits, 16).ok(),
                None => digits.parse().ok(),
            }
        };
        let text = text.trim();
        if text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return Ok(Device::Variable(text.into()));
        }
        let parts = text
            .split_once(':')
            .and_then(|(address, size)| number(address).zip(number(size)));
        match parts {
            Some((_, 0)) => Err("the size is zero".into()),
            Some((address, size)) if address.checked_add(size).is_some() => {
                Ok(Device::Range { address, size })
            }
            Some(_) => Err("it reaches past the last address".into()),
            None => Err(
                "the form is ADDRESS:SIZE, as in 0x40011000:8, or the name of a variable".into(),
            ),
        }
    }
}

impl Outside {
    /// As `__lodestone_outside` gives them to the C runtime.
    pub fn flags(&self) -> u64 {
        let flags = [
            self.lists_environment,
            self.symbolic_random,
            self.symbolic_clock,
            self.strict,
        ];
        (flags.into_iter()).fold(0, |bits, flag| bits << 1 | u64::from(flag))
    }

    /// Whether the user must be told when the program relies on this.
    pub fn watches(&self, topic: Topic) -> bool {
        self.strict && !self.accepted.contains(&topic)
    }
}

/// A kind of value that is fixed to one of several possibilities. `headers/outside.h` in the C
/// runtime numbers them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Clock,
    Random,
    Environment,
    Process,
    Files,
    Terminal,
    Signals,
    UnknownFunctions,
    Addresses,
    Network,
    Orderings,
}

impl Topic {
    pub const ALL: [Topic; 11] = [
        Topic::Clock,
        Topic::Random,
        Topic::Environment,
        Topic::Process,
        Topic::Files,
        Topic::Terminal,
        Topic::Signals,
        Topic::UnknownFunctions,
        Topic::Addresses,
        Topic::Network,
        Topic::Orderings,
    ];

    /// As `--assume` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Topic::Clock => "clock",
            Topic::Random => "random",
            Topic::Environment => "environment",
            Topic::Process => "process",
            Topic::Files => "files",
            Topic::Terminal => "terminal",
            Topic::Signals => "signals",
            Topic::UnknownFunctions => "unknown-functions",
            Topic::Addresses => "addresses",
            Topic::Network => "network",
            Topic::Orderings => "orderings",
        }
    }

    /// The detail of a gap, which ends in its topic.
    pub fn detail(self, what: &str) -> String {
        format!("{what} [{}]", self.name())
    }

    pub fn of_detail(detail: &str) -> Option<Topic> {
        (Topic::ALL.into_iter()).find(|topic| detail.ends_with(&topic.detail("")))
    }
}
