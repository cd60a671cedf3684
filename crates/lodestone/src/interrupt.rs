//! Ctrl-C and SIGTERM. The first asks the command to stop and keep its results; a second one kills.

use std::time::{Duration, Instant};

use lodestone_runner::Cancel;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::failure::{Failure, Result};

/// Signals this close together are one request: `timeout` signals its child, and then the whole group.
const ECHO: Duration = Duration::from_millis(200);

/// From now on, the first signal cancels this.
pub fn cancel_on_signal(cancel: &Cancel) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])
        .map_err(|error| Failure::internal(format!("cannot handle signals: {error}")))?;
    let cancel = cancel.clone();
    std::thread::spawn(move || {
        let mut first = None;
        for signal in &mut signals {
            cancel.cancel();
            if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    });
    Ok(())
}
