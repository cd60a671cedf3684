//! `run.stats`, the samples that `klee-stats` reads, and the totals in `run.istats`.
//!
//! However long the run, the samples stay few and evenly spread: when there are too many, every other
//! one is dropped and they are taken half as often.

use lodestone_cases::{Coverage, FolderWriter, Statistics};
use rusqlite::{Connection, MAIN_DB, params_from_iter};

use crate::{Error, Result, machine};

const MOST_SAMPLES: usize = 200;
const COLUMNS: [&str; 11] = [
    "Instructions",
    "FullBranches",
    "PartialBranches",
    "NumBranches",
    "NumStates",
    "MallocUsage",
    "Queries",
    "WallTime",
    "CoveredInstructions",
    "UncoveredInstructions",
    "SolverTime",
];

pub struct Samples {
    rows: Vec<[u64; COLUMNS.len()]>,
    /// In seconds.
    interval: f64,
    due: f64,
}

impl Samples {
    pub fn new() -> Self {
        Samples {
            rows: Vec::new(),
            interval: 1.0,
            due: 1.0,
        }
    }

    pub fn offer(
        &mut self,
        folder: &FolderWriter,
        coverage: &Coverage,
        statistics: &Statistics,
    ) -> Result<()> {
        if statistics.seconds < self.due {
            Ok(())
        } else {
            self.take(folder, coverage, statistics)
        }
    }

    pub fn take(
        &mut self,
        folder: &FolderWriter,
        coverage: &Coverage,
        statistics: &Statistics,
    ) -> Result<()> {
        if self.rows.len() == MOST_SAMPLES {
            self.rows = self.rows.iter().step_by(2).copied().collect();
            self.interval *= 2.0;
        }
        self.due = statistics.seconds + self.interval;
        let microseconds = |seconds: f64| (seconds * 1e6) as u64;
        let uncovered = coverage.instructions - coverage.instructions_covered;
        self.rows.push([
            statistics.instructions,
            coverage.branches_full,
            coverage.branches_partial,
            coverage.branches,
            statistics.unfinished_paths,
            machine::resident_memory().unwrap_or(0),
            statistics.queries.values().sum(),
            // klee-stats divides by it.
            microseconds(statistics.seconds).max(1),
            coverage.instructions_covered,
            uncovered,
            microseconds(statistics.solver_seconds),
        ]);
        let database = self
            .database()
            .map_err(|error| Error::internal(format!("cannot make run.stats: {error}")))?;
        folder.write("run.stats", &database)?;

        let profile = format!(
            "version: 1\ncreator: lodestone\npositions: instr line\nevents: Icov Iuncov Forks I\n\
             ob=assembly.ll\nfn=(whole program)\n0 0 {} {uncovered} {} {}\n",
            coverage.instructions_covered, statistics.forks, statistics.instructions,
        );
        Ok(folder.write("run.istats", profile.as_bytes())?)
    }

    /// It is made in memory, so that a reader never finds the file locked or half written.
    fn database(&self) -> rusqlite::Result<Vec<u8>> {
        let mut database = Connection::open_in_memory()?;
        let columns = COLUMNS.map(|name| format!("{name} INTEGER")).join(", ");
        database.execute(&format!("CREATE TABLE stats ({columns})"), ())?;
        let values = COLUMNS.map(|_| "?").join(", ");
        let mut insert = database.prepare(&format!("INSERT INTO stats VALUES ({values})"))?;
        for row in &self.rows {
            insert.execute(params_from_iter(row.map(u64::cast_signed)))?;
        }
        drop(insert);
        Ok(database.serialize(MAIN_DB)?.to_vec())
    }
}
