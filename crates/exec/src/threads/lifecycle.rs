//! Starting threads and handlers, switching between them, and their end.

use lodestone_cases::GapReason;
use lodestone_ir::{FunctionId, Symbol};
use triomphe::Arc;

use super::clock::INTERRUPT_MASK;
use super::{MOST_THREADS, Manner, Phase, Task, Transition};
use crate::memory::{Allocation, Source, Stack};
use crate::value::Value;
use crate::{Machine, Pause, State, Step, Thread};

const START: Transition = Transition {
    manner: Manner::Start,
    uses: None,
    condition: None,
};

impl<'p> Machine<'p> {
    /// Gives the new thread's number. It runs once it is chosen.
    pub(crate) fn spawn(
        &mut self,
        state: &mut State<'p>,
        entry: (FunctionId, Value),
    ) -> Step<usize> {
        if state
            .concurrency
            .as_ref()
            .is_some_and(|it| it.tasks.len() == MOST_THREADS)
        {
            let detail = format!("more than {MOST_THREADS} threads");
            return Err(self.lose(state, GapReason::Limit, &detail));
        }
        let thread = add_task(state, entry, false);
        let mut share = state
            .tasks_mut()
            .task_mut(thread)
            .share
            .take()
            .expect("it does not run");
        state.memory.swap_share(&mut share);
        let initial = self.image.initial_memory();
        let locals = self.image.thread_locals.iter().map(|&global| {
            let first = initial.get(self.image.address(Symbol::Global(global), 0).origin())?;
            let copy = Allocation::fixed(
                first.capacity.into(),
                1 << first.alignment,
                first.contents.clone(),
            );
            state.memory.allocate(Source::Global(global), copy)
        });
        let locals: Option<Vec<Value>> = locals.collect();
        state.memory.swap_share(&mut share);
        let no_room = || {
            self.lose(
                state,
                GapReason::Limit,
                "thread-local variables that do not fit",
            )
        };
        let locals = locals.ok_or_else(no_room)?;
        let task = state.tasks_mut().task_mut(thread);
        (task.locals, task.share) = (locals, Some(share));
        // A caller that merges states has to see that this one can no longer be.
        self.output.pause = Some(Pause::TurnIsOver);
        Ok(thread)
    }

    pub(crate) fn add_handler(&self, state: &mut State<'p>, function: FunctionId) {
        add_task(state, (function, Value::ZERO), true);
    }

    /// The running thread has nothing more to do, or the running handler returns.
    pub(crate) fn end_thread(&mut self, state: &mut State<'p>) -> Step {
        state.pop_objects(state.thread.frames[0].stack_depth);
        let threads = state.tasks_mut();
        let is_handler = threads.tasks[threads.running].is_handler;
        if is_handler {
            threads.clocks.release(threads.running, INTERRUPT_MASK);
        }
        self.give_way(state, is_handler.then_some(START)).map(drop)
    }

    /// Says whether they were masked before. Within a handler no other comes in any case.
    pub(crate) fn mask_interrupts(
        &mut self,
        state: &mut State<'p>,
        masks: bool,
    ) -> Step<Option<bool>> {
        let manner = if masks { Manner::Plain } else { Manner::Eager };
        if state.is_threaded() && !self.arrive(state, Transition::unconditional(manner, None))? {
            return Ok(None);
        }
        state.end_operation();
        let threads = state.make_concurrent();
        let was_masked = std::mem::replace(&mut threads.interrupts_are_masked, masks);
        match (was_masked, masks) {
            (false, true) => threads.clocks.acquire(threads.running, INTERRUPT_MASK),
            (true, false) => threads.clocks.release(threads.running, INTERRUPT_MASK),
            _ => {}
        }
        Ok(Some(was_masked))
    }

    pub(super) fn switch_to(&mut self, state: &mut State<'p>, thread: usize) {
        let points = match state.history().jump_points.is_empty() {
            true => Vec::new(),
            false => std::mem::take(&mut state.history_mut().jump_points),
        };
        let threads = state.concurrency.as_mut().expect("it has threads");
        let left = std::mem::replace(&mut threads.running, thread);
        let task = threads.task_mut(thread);
        let starts = task.next.is_some_and(|next| next.manner == Manner::Start);
        let (calls, own_points) = task
            .calls
            .take()
            .unwrap_or_else(|| (self.first_call(thread, task), Vec::new()));
        let mut share = task.share.take();
        share
            .iter_mut()
            .for_each(|share| state.memory.swap_share(share));
        let calls = std::mem::replace(&mut state.thread, calls);
        if left != thread {
            let task = threads.task_mut(left);
            let goes_on = task.next.is_some_and(|next| next.manner != Manner::Start);
            (task.calls, task.share) = (goes_on.then_some((calls, points)), share);
        }
        if starts {
            threads.phase = Phase::Running;
            if threads.tasks[thread].is_handler {
                threads.clocks.acquire(thread, INTERRUPT_MASK);
            }
            (self.image.edges).take(state.thread.frames[0].code.entry_edge, &mut state.trail);
        }
        if !own_points.is_empty() {
            state.history_mut().jump_points = own_points;
        }
    }

    fn first_call(&self, thread: usize, task: &Task<'p>) -> Thread<'p> {
        let code = self
            .image
            .code(task.entry.0)
            .expect("it was checked when the thread was made");
        let errno = self
            .image
            .errno_index
            .and_then(|index| task.locals.get(index).copied());
        let mut calls = Thread::new(code, errno.or(self.image.errno));
        calls.stack = Stack::of_thread(thread);
        calls.frames[0].stack_depth = calls.stack.depth();
        if !code.parameters.is_empty() {
            calls.registers[0] = task.entry.1;
        }
        calls
    }
}

fn add_task(state: &mut State, entry: (FunctionId, Value), is_handler: bool) -> usize {
    let thread = state.make_concurrent().tasks.len();
    state.add_schedule();
    let share = Some(state.memory.new_share(thread as u8));
    let threads = state.tasks_mut();
    threads.clocks.spawn(threads.running, thread);
    threads.tasks.push(Arc::new(Task {
        calls: None,
        share,
        next: Some(START),
        entry,
        locals: Vec::new(),
        is_handler,
    }));
    thread
}
