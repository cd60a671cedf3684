//! Notices a sequence that would touch the user's files if it ran natively.

use lodestone_exec::code::{Callee, Op};
use lodestone_exec::{Flow, Hooks, Machine, State, Step};
use lodestone_interface::c::TEST_FILE;
use lodestone_ir::Owner;

use super::observe;

/// The C library's functions whose first argument names a file.
const WITH_PATH: &str = "chdir chmod creat fopen fopen64 freopen link mkdir mkdtemp mkstemp open open64 openat \
    openat64 opendir remove rename rmdir symlink truncate unlink access stat lstat readlink";

/// If it `IS_ON`, notices the use of any file but the sequence's own.
#[derive(Default)]
pub struct FileGuard<const IS_ON: bool> {
    pub is_tripped: bool,
}

impl<'p, const IS_ON: bool> Hooks<'p> for FileGuard<IS_ON> {
    type State = State<'p>;

    const STEPS_ON_CALLS: bool = IS_ON;
    const STEPS_ON_TERMS: bool = false;

    fn before_step(&mut self, machine: &mut Machine<'p>, state: &mut State<'p>) -> Step<Flow> {
        if IS_ON
            && state.frame().code.owner == Owner::User
            && let Op::Call(call) = state.op()
            && let Callee::Simple(callee) | Callee::Direct(callee) = call.callee
        {
            let function = &machine.image.program.functions[callee];
            let name = function.name.as_str();
            if function.owner == Owner::Runtime && lodestone_cases::is_listed(WITH_PATH, name) {
                let path = call
                    .arguments
                    .first()
                    .and_then(|it| observe::text(state, state.read(it.0.src)));
                let is_harmless = |path: &[u8]| {
                    [TEST_FILE, "/dev/urandom", "/dev/null"]
                        .map(str::as_bytes)
                        .contains(&path)
                };
                self.is_tripped |= !path.as_deref().is_some_and(is_harmless)
                    || name == "rename"
                    || name.ends_with("link");
            }
        }
        Ok(Flow::Execute)
    }
}
