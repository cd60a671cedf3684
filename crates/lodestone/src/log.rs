//! The debug log, which `LODESTONE_LOG` switches on.

use std::io;

use tracing::subscriber::set_global_default;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::layer::SubscriberExt;

use crate::failure::{Failure, Result};

const VARIABLE: &str = "LODESTONE_LOG";

pub fn start() -> Result<()> {
    let Some(setting) = std::env::var_os(VARIABLE).filter(|setting| !setting.is_empty()) else {
        return Ok(());
    };
    let setting = setting.to_string_lossy().to_lowercase().replace(' ', "");
    // To the parser, any other word is a crate that has no events.
    let is_ours = |(target, _): (&str, _)| target.starts_with("lodestone");
    let targets = setting.parse().ok();
    let targets = targets
        .filter(|targets: &Targets| targets.iter().all(is_ours))
        .ok_or_else(|| {
            Failure::input(format!(
                "{VARIABLE}={setting}: expected a level such as debug or trace, or a list such as \
             info,lodestone_frontend=debug"
            ))
        })?;
    let lines = fmt::layer()
        .with_writer(io::stderr)
        .with_timer(fmt::time::uptime())
        .with_thread_names(true);
    set_global_default(tracing_subscriber::registry().with(lines).with(targets))
        .map_err(Failure::internal)
}
