//! The order in which a path's threads have run, and the input that holds it in a test.
//!
//! That input is text. `0:3 1:2` says that thread 0 makes three operations, and then thread 1 makes two.

use std::fmt::Write;

use lodestone_cases::SCHEDULE;
use triomphe::Arc;

use crate::State;

/// A thread, and how many operations it makes in a row.
type Run = (u8, u32);

#[derive(Clone, Default)]
pub(super) struct Schedule {
    /// All but the last, in pieces that forks share.
    earlier: Vec<Arc<[Run]>>,
    recent: Vec<Run>,
    /// In a concrete run: the test's schedule, how many of its runs are over, and how much of the next.
    given: Option<(Arc<[Run]>, usize, u32)>,
    /// Among the path's inputs.
    ordinal: Option<usize>,
}

impl Schedule {
    pub fn push(&mut self, thread: usize) {
        const PIECE: usize = 64;
        match self.recent.last_mut() {
            Some((last, count)) if usize::from(*last) == thread && *count < u32::MAX => *count += 1,
            _ => {
                if self.recent.len() == PIECE {
                    self.earlier.push(std::mem::take(&mut self.recent).into());
                }
                self.recent.push((thread as u8, 1));
            }
        }
        if let Some((runs, over, done)) = &mut self.given {
            *done += 1;
            match runs.get(*over) {
                Some(&(wanted, count)) if usize::from(wanted) == thread => {
                    if *done >= count {
                        (*over, *done) = (*over + 1, 0);
                    }
                }
                _ => self.given = None,
            }
        }
    }

    /// How many operations the last thread has made in a row.
    pub fn streak(&self) -> u32 {
        self.recent.last().map_or(0, |&(_, count)| count)
    }

    /// The thread that the test has next.
    pub fn wanted(&self) -> Option<usize> {
        let (runs, over, _) = self.given.as_ref()?;
        runs.get(*over).map(|&(thread, _)| thread.into())
    }

    fn to_text(&self) -> String {
        let mut text = String::new();
        let runs = (self.earlier.iter().flat_map(|it| &it[..])).chain(&self.recent);
        for (thread, count) in runs {
            let _ = write!(text, "{thread}:{count} ");
        }
        // A test has no empty input.
        Some(text.trim_end())
            .filter(|it| !it.is_empty())
            .unwrap_or("0:0")
            .into()
    }
}

/// Whatever follows a word that is no run is left out.
fn parse(text: &[u8]) -> Vec<Run> {
    let run = |word: &str| {
        let (thread, count) = word.split_once(':')?;
        Some((thread.parse().ok()?, count.parse().ok()?))
    };
    let text = String::from_utf8_lossy(text);
    let runs = text.split_whitespace().map_while(run);
    runs.filter(|&(_, count)| count > 0).collect()
}

impl State<'_> {
    /// Makes the schedule the path's next input, unless it is one already.
    pub(super) fn add_schedule(&mut self) {
        if self.tasks().schedule.ordinal.is_some() {
            return;
        }
        let given = self
            .take_named(SCHEDULE)
            .map(|text| (parse(&text).into(), 0, 0));
        let ordinal = Some(self.history_mut().reserve_input(SCHEDULE));
        self.tasks_mut().schedule = Schedule {
            given,
            ordinal,
            ..Schedule::default()
        };
    }

    /// The bytes of the input with this ordinal, if that is the schedule.
    pub(crate) fn schedule_at(&self, ordinal: usize) -> Option<Vec<u8>> {
        let schedule = &self.concurrency.as_ref()?.schedule;
        (schedule.ordinal == Some(ordinal)).then(|| schedule.to_text().into())
    }
}
