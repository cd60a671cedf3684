//! Any SMT-LIB 2 solver, as a child process.
//!
//! Each query is a whole script. Whatever goes wrong, the query fails and the next one gets a new
//! process.

mod float;
mod process;
mod referee;
mod script;
mod unsimplified;

use std::collections::BTreeMap;

use crate::path::Path;
use crate::solve::{Config, Deadline, Failure, Model, Problem};
use crate::term::{Byte, Terms};
use process::Process;
pub(crate) use referee::Referee;
pub use referee::{CrossCheck, Disagreement};
use script::Script;

/// About how many nanoseconds it takes to write a script.
const WORK_PER_CHARACTER: u64 = 10;

/// A path's constraints as an SMT-LIB 2 script. Byte `i` of input `n` is named `|inputn[i]|`.
pub fn smtlib(terms: &Terms, path: &Path) -> String {
    Script::of_path(terms, path).finish()
}

/// The literals in each reply of a solver's output. It is public for the fuzz target.
#[doc(hidden)]
pub fn literals_in_replies(output: &[u8]) -> Vec<Option<Vec<u32>>> {
    Vec::from_iter(process::replies(output).map(|reply| literals(&reply)))
}

#[derive(Default)]
pub(crate) struct SmtSolver {
    process: Option<Process>,
}

impl SmtSolver {
    pub fn solve(
        &mut self,
        config: &Config,
        terms: &Terms,
        problem: &Problem,
        deadline: &Deadline,
    ) -> Result<Option<Model>, Failure> {
        let (program, arguments) = config.smt_solver.as_ref().ok_or(Failure::NeedsSmt)?;
        let mut script = Script::new(terms);
        problem
            .conditions
            .iter()
            .for_each(|&condition| script.assert(condition));
        for (bound, condition) in &problem.quantified {
            script.assert_for_all(bound, *condition);
        }
        if !problem.quantified.is_empty() {
            // No ground term may read these cells, yet the model needs their values.
            problem
                .variables
                .iter()
                .for_each(|variable| _ = script.byte(variable.byte));
        }
        for variable in problem.restricted() {
            script.assert_domain(variable.byte, variable.domain);
        }
        let text = script.finish();
        deadline.spend(WORK_PER_CHARACTER * text.len() as u64);
        deadline.check()?;
        let mut process = match self.process.take().and_then(Process::if_running) {
            Some(process) => process,
            None => Process::start(program, arguments, config.max_memory)?,
        };
        process.send(text);
        let model = match process.receive(deadline)?.trim() {
            "sat" => Some(read_model(&mut process, &script, problem, deadline)?),
            "unsat" => None,
            "unknown" => return Err(Failure::Smt("gave up".into())),
            reply => return Err(nonsense(reply)),
        };
        process.send("(reset)\n".into());
        self.process = Some(process);
        Ok(model)
    }
}

fn nonsense(reply: &str) -> Failure {
    Failure::Smt(format!(
        "answered {:?}",
        reply.trim().chars().take(200).collect::<String>()
    ))
}

fn read_model(
    process: &mut Process,
    script: &Script,
    problem: &Problem,
    deadline: &Deadline,
) -> Result<Model, Failure> {
    let bytes = script.bytes.iter().map(|byte| format!("|{byte}|"));
    let reads = script
        .reads
        .iter()
        .flat_map(|read| [read.index.clone(), read.value.clone()]);
    let names: Vec<_> = bytes.chain(reads).collect();
    let mut model: BTreeMap<_, _> = problem.model().into_iter().collect();
    if !names.is_empty() {
        process.send(format!("(get-value ({}))\n", names.join(" ")));
        let reply = process.receive(deadline)?;
        let values = literals(&reply)
            .filter(|values| values.len() == names.len())
            .ok_or_else(|| nonsense(&reply))?;
        let (of_bytes, of_reads) = values.split_at(script.bytes.len());
        model.extend(
            script
                .bytes
                .iter()
                .zip(of_bytes)
                .map(|(&byte, &value)| (byte, value as u8)),
        );
        for (read, pair) in script
            .reads
            .iter()
            .zip(of_reads.chunks(2))
            .filter(|(read, pair)| pair[0] < read.length)
        {
            model.insert(Byte::input(read.ordinal, pair[0]), pair[1] as u8);
        }
    }
    Ok(model.into_iter().collect())
}

/// The bit-vector literals in a reply, in any of the standard's three notations.
fn literals(reply: &str) -> Option<Vec<u32>> {
    let tokens = reply.split(|c: char| c.is_whitespace() || c == '(' || c == ')');
    let literal = |token: &str| {
        let mut notations = [("#x", 16), ("#b", 2), ("bv", 10)].into_iter();
        notations.find_map(|(prefix, radix)| {
            Some(u32::from_str_radix(token.strip_prefix(prefix)?, radix).ok())
        })
    };
    tokens.filter_map(literal).collect()
}
