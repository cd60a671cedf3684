//! On seeded small programs, a run has exactly the outcomes that trying every interleaving gives.
//!
//! The oracle here knows nothing of the engine: it steps a model of each program in every order.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::sandbox::Sandbox;

const VARIABLES: usize = 3;
const LOCKS: usize = 2;

/// Each thread has one register. The numbers are those of variables and locks.
#[derive(Clone, Copy)]
enum Step {
    Load(usize),
    Store(usize, u32),
    Add(usize),
    /// Of the variable that the register chooses, so that what a thread touches depends on the schedule.
    AddToChosen,
    /// Skips so many steps if the register is odd.
    SkipIfOdd(usize),
    Lock(usize),
    /// If the lock is taken, skips so many steps.
    TryLock(usize, usize),
    Unlock(usize),
    /// Of the plain variable that this lock guards.
    Update(usize),
    Post,
    Wait,
}

fn steps(random: &mut Rng, free_locks: &[usize], tries_locks: bool) -> Vec<Step> {
    let variable = random.usize(..VARIABLES);
    match random.usize(..13) {
        0 | 1 => vec![Step::Load(variable)],
        2 | 3 => vec![Step::Store(variable, random.u32(1..4))],
        4 => vec![Step::Add(variable)],
        5 => vec![Step::AddToChosen],
        6 => vec![Step::Post],
        7 => vec![Step::Wait],
        8 => {
            let skipped = steps(random, free_locks, tries_locks);
            [
                vec![Step::Load(variable), Step::SkipIfOdd(skipped.len())],
                skipped,
            ]
            .concat()
        }
        _ => {
            let Some(&lock) = random.choice(free_locks) else {
                return vec![Step::Add(variable)];
            };
            let others = Vec::from_iter(free_locks.iter().copied().filter(|&it| it != lock));
            let inner = steps(random, &others, tries_locks);
            let first = match tries_locks && random.bool() {
                true => Step::TryLock(lock, inner.len() + 2),
                false => Step::Lock(lock),
            };
            [
                vec![first, Step::Update(lock)],
                inner,
                vec![Step::Unlock(lock)],
            ]
            .concat()
        }
    }
}

fn source(threads: &[Vec<Step>]) -> String {
    let mut text = format!(
        "#include <pthread.h>\n#include <semaphore.h>\n\
         _Atomic unsigned shared[{VARIABLES}];\nunsigned guarded[{LOCKS}], registers[{}];\n\
         pthread_mutex_t locks[{LOCKS}];\nsem_t tokens;\n",
        threads.len()
    );
    for (number, steps) in threads.iter().enumerate() {
        text += &format!("void *thread{number}(void *unused) {{\nunsigned r = {number};\n");
        for (at, step) in steps.iter().enumerate() {
            let statement = match *step {
                Step::Load(it) => format!("r = 3 * r + shared[{it}]"),
                Step::Store(it, value) => format!("shared[{it}] = r + {value}"),
                Step::Add(it) => format!("r += shared[{it}]++"),
                Step::AddToChosen => format!("shared[r % {VARIABLES}]++"),
                Step::SkipIfOdd(count) => format!("if (r % 2) goto step{}", at + 1 + count),
                Step::Lock(it) => format!("pthread_mutex_lock(&locks[{it}])"),
                Step::TryLock(it, count) => format!(
                    "if (pthread_mutex_trylock(&locks[{it}])) goto step{}",
                    at + 1 + count
                ),
                Step::Unlock(it) => format!("pthread_mutex_unlock(&locks[{it}])"),
                Step::Update(it) => format!("guarded[{it}] = 2 * guarded[{it}] + r + 1"),
                Step::Post => "sem_post(&tokens)".into(),
                Step::Wait => "sem_wait(&tokens)".into(),
            };
            text += &format!("step{at}: {statement};\n");
        }
        text += &format!(
            "step{}: registers[{number}] = r;\nreturn 0;\n}}\n",
            steps.len()
        );
    }
    let functions = Vec::from_iter((0..threads.len()).map(|it| format!("thread{it}"))).join(", ");
    text + &format!(
        r#"#define EACH(array) for (int i = 0; i < sizeof array / sizeof *array; i++)
        int main(void) {{
          void *(*functions[])(void *) = {{{functions}}};
          pthread_t threads[{}];
          sem_init(&tokens, 0, 1);
          if (klee_choose(2)) shared[0] = 1;
          EACH(threads) pthread_create(&threads[i], 0, functions[i], 0);
          EACH(threads) pthread_join(threads[i], 0);
          char line[200] = "outcome", *end = line + 7;
          EACH(shared) end += sprintf(end, " %u", shared[i]);
          EACH(guarded) end += sprintf(end, " %u", guarded[i]);
          EACH(registers) end += sprintf(end, " %u", registers[i]);
          *end++ = '\n';
          write(1, line, end - line);
        }}"#,
        threads.len()
    )
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Model {
    shared: [u32; VARIABLES],
    guarded: [u32; LOCKS],
    is_locked: [bool; LOCKS],
    tokens: u32,
    registers: Vec<u32>,
    positions: Vec<usize>,
}

impl Model {
    /// `None` if the thread has to wait.
    fn after(&self, thread: usize, step: Step) -> Option<Model> {
        let mut next = self.clone();
        let (register, position) = (&mut next.registers[thread], &mut next.positions[thread]);
        *position += 1;
        match step {
            Step::Load(it) => *register = 3 * *register + self.shared[it],
            Step::Store(it, value) => next.shared[it] = *register + value,
            Step::Add(it) => {
                (*register, next.shared[it]) = (*register + self.shared[it], self.shared[it] + 1)
            }
            Step::AddToChosen => next.shared[*register as usize % VARIABLES] += 1,
            Step::SkipIfOdd(count) => *position += count * (*register as usize % 2),
            Step::Lock(it) if self.is_locked[it] => return None,
            Step::TryLock(it, count) if self.is_locked[it] => *position += count,
            Step::Lock(it) | Step::TryLock(it, _) => next.is_locked[it] = true,
            Step::Unlock(it) => next.is_locked[it] = false,
            Step::Update(it) => next.guarded[it] = 2 * self.guarded[it] + *register + 1,
            Step::Post => next.tokens += 1,
            Step::Wait => next.tokens = self.tokens.checked_sub(1)?,
        }
        Some(next)
    }
}

/// What each interleaving prints, or `deadlock`.
fn every_outcome(threads: &[Vec<Step>]) -> BTreeSet<String> {
    let start = |first| Model {
        shared: [first, 0, 0],
        tokens: 1,
        registers: (0..threads.len() as u32).collect(),
        positions: vec![0; threads.len()],
        ..Model::default()
    };
    let (mut waiting, mut seen, mut outcomes) =
        (vec![start(0), start(1)], BTreeSet::new(), BTreeSet::new());
    while let Some(model) = waiting.pop() {
        let unfinished =
            (0..threads.len()).filter_map(|it| Some((it, *threads[it].get(model.positions[it])?)));
        let next = Vec::from_iter(
            unfinished
                .clone()
                .filter_map(|(thread, step)| model.after(thread, step)),
        );
        if unfinished.count() == 0 {
            let numbers = [&model.shared[..], &model.guarded, &model.registers].concat();
            outcomes.insert(
                numbers
                    .iter()
                    .fold("outcome".into(), |line, it| format!("{line} {it}")),
            );
        } else if next.is_empty() {
            outcomes.insert("deadlock".into());
        }
        waiting.extend(next.into_iter().filter(|it| seen.insert(it.clone())));
    }
    outcomes
}

#[test]
fn the_reduction_loses_no_outcome_and_adds_none() {
    let count = std::env::var("LODESTONE_TEST_PROGRAMS").map_or(40, |it| it.parse().unwrap());
    for seed in 0..count {
        let mut random = Rng::with_seed(seed);
        let (thread_count, tries_locks) = (random.usize(2..=4), random.bool());
        let mut thread = |_| {
            (thread_count..5)
                .flat_map(|_| steps(&mut random, &[0, 1], tries_locks))
                .collect()
        };
        let threads: Vec<Vec<Step>> = (0..thread_count).map(&mut thread).collect();
        let sandbox = Sandbox::with_program(&source(&threads));
        let jobs = 1 + seed % 2;
        let run = sandbox.lodestone(&format!(
            "run p.c -o out --show-output --fuzz off --tests none -j {jobs}"
        ));
        let summary = sandbox.summary("out");
        let bugs = summary["bugs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["kind"].as_str().unwrap());
        let printed = run.stdout.lines().filter(|it| it.starts_with("outcome"));
        let found = BTreeSet::from_iter(printed.chain(bugs).map(String::from));
        assert_eq!(
            found,
            every_outcome(&threads),
            "seed {seed}:\n{}",
            source(&threads)
        );
        assert_eq!(summary["complete"], true, "seed {seed}: {summary}");
    }
}
