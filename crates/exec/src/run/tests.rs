//! The loop on programs of a few instructions, whose registers `X` and `Y` are the inputs.

use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::PrimaryMap;
use lodestone_cases::BugKind;
use lodestone_ir::{
    BinaryOp, Block, BlockId, Body, Constant, Edge, Function, FunctionId, Instruction, Operand,
    Operation, Owner, Parameter, Predicate, Program, Reg, Register, Target, Terminator, Trap, Type,
    VaList,
};
use lodestone_solver::{Config, Solver};

use super::*;
use crate::{Bounds, Checks, Event, Image, NoHooks, Signals, World};

const X: u32 = 0;
const Y: u32 = 1;
const CONDITION: u32 = 3;
const RESULT: u32 = 4;

const TURN: Limits = Limits {
    most_first_effort: Effort::LEAST,
    ..Limits::instructions(1000)
};

fn number(bits: u64) -> Operand {
    Operand::Constant(Constant::Bits(bits))
}

fn read(register: u32) -> Operand {
    Operand::Reg(Reg::from_u32(register))
}

fn binary(dst: u32, op: BinaryOp, lhs: u32, rhs: Operand) -> Operation {
    let (dst, lhs, checks) = (Reg::from_u32(dst), read(lhs), Default::default());
    Operation::Binary {
        dst,
        op,
        lhs,
        rhs,
        checks,
    }
}

fn edge(block: u32) -> Edge {
    Edge {
        target: BlockId::from_u32(block),
        moves: Vec::new(),
    }
}

fn block(operations: Vec<Operation>, terminator: Terminator) -> Block {
    let instruction = |operation| Instruction {
        operation,
        location: None,
    };
    Block {
        original_length: operations.len() as u32 + 1,
        instructions: operations.into_iter().map(instruction).collect(),
        terminator,
        terminator_location: None,
        labelled: false,
    }
}

/// Runs the operations. It then aborts if `RESULT` is `goal`, and otherwise loops for ever.
fn program(mut operations: Vec<Operation>, goal: u64) -> Program {
    operations.push(Operation::Compare {
        dst: Reg::from_u32(CONDITION),
        predicate: Predicate::Eq,
        width: 64,
        lhs: read(RESULT),
        rhs: number(goal),
    });
    let branch = Terminator::Branch {
        condition: read(CONDITION),
        then: edge(1),
        otherwise: edge(2),
    };
    let register = |width| Register {
        ty: Type::Int(width),
        name: None,
    };
    let parameter = |index| Parameter {
        reg: Reg::from_u32(index),
        by_value: None,
    };
    let body = Body {
        parameters: (0..3).map(parameter).collect(),
        variadic: false,
        stack_bytes: 0,
        registers: [64, 64, 64, 1, 64].into_iter().map(register).collect(),
        variables: Vec::new(),
        blocks: PrimaryMap::from_iter([
            block(operations, branch),
            block(vec![Operation::Trap(Trap::Abort)], Terminator::Unreachable),
            block(Vec::new(), Terminator::Jump(edge(2))),
        ]),
    };
    let function = Function {
        name: "main".into(),
        symbol: "main".into(),
        exported: true,
        ty: None,
        owner: Owner::User,
        location: None,
        results: Vec::new(),
        body: Some(body),
    };
    Program {
        target: Target {
            triple: "x86_64".into(),
            pointer_bits: 64,
            va_list: VaList::X86_64,
        },
        functions: PrimaryMap::from_iter([function]),
        globals: PrimaryMap::new(),
        entry: FunctionId::from_u32(0),
        start: FunctionId::from_u32(0),
        constructors: Vec::new(),
        destructors: Vec::new(),
        sources: Default::default(),
        types: Default::default(),
    }
}

fn sum_is(goal: u64) -> Program {
    program(vec![binary(RESULT, BinaryOp::Add, X, read(Y))], goal)
}

/// Whether `goal` has two factors between 2 and 4095, which is too hard for the least effort.
fn has_factors(goal: u64) -> Program {
    let operations = vec![
        binary(X, BinaryOp::And, X, number(0xfff)),
        binary(Y, BinaryOp::And, Y, number(0xfff)),
        binary(RESULT, BinaryOp::Mul, X, read(Y)),
    ];
    program(operations, goal)
}

fn with_machine(program: &Program, test: impl for<'p> FnOnce(&mut Machine<'p>, State<'p>)) {
    let image = Image::new(program, Checks::default()).unwrap();
    let (world, signals) = (World::default(), Signals::default());
    let config = Config {
        cancel: signals.stop.clone(),
        ..Config::default()
    };
    let mut machine = Machine::new(
        &image,
        &world,
        Bounds::default(),
        Solver::new(config),
        &signals,
    );
    let mut state = machine.initial_state(&[]).unwrap();
    for ordinal in 0..2 {
        let (array, start) = (
            machine.terms.input(ordinal, 8),
            machine.terms.constant(32, 0),
        );
        let word = machine.terms.read(array, start, 8);
        state.thread.registers[ordinal as usize] = machine.value(word);
    }
    test(&mut machine, state);
}

/// Gives a state turns for as long as it is pending or has only just forked.
fn settle<'p>(machine: &mut Machine<'p>, state: &mut State<'p>) -> Ending {
    loop {
        match machine.run(state, TURN, &mut NoHooks).ending {
            Ending::Pending | Ending::Forked => {}
            ending => return ending,
        }
    }
}

fn is_abort(ending: &Ending) -> bool {
    matches!(ending, Ending::Fault(fault) if fault.kind() == BugKind::Abort)
}

#[test]
fn a_branch_forks_and_each_side_has_its_own_ending() {
    with_machine(&sum_is(42), |machine, mut state| {
        let mut turn = machine.run(&mut state, Limits::instructions(1000), &mut NoHooks);
        assert!(matches!(turn.ending, Ending::Forked) && turn.forks.len() == 1);
        let endings = [
            settle(machine, &mut state),
            settle(machine, &mut turn.forks[0]),
        ];
        assert!(endings.iter().any(is_abort));
        assert!((endings.iter()).any(|it| matches!(it, Ending::Paused(Pause::TurnIsOver))));
    });
}

#[test]
fn a_failed_check_is_an_event_and_the_other_inputs_go_on() {
    let division = binary(RESULT, BinaryOp::UDiv, X, read(Y));
    with_machine(&program(vec![division], 42), |machine, mut state| {
        let divisor = state.thread.registers[1];
        let turn = machine.run(&mut state, Limits::instructions(1000), &mut NoHooks);
        let [Event::Failed(failed, fault)] = &turn.events[..] else {
            panic!("there should be one failure");
        };
        assert_eq!(fault.kind(), BugKind::DivisionByZero);
        assert_eq!(machine.evaluate(&failed.path, divisor).bits(), Some(0));
        assert_ne!(machine.evaluate(&state.path, divisor).bits(), Some(0));
        assert!(!turn.ending.is_final());
    });
}

#[test]
fn a_state_goes_on_along_its_model_while_the_other_side_is_pending() {
    for (goal, is_feasible) in [(3001 * 4001, true), (12_007_001 + 2, false)] {
        let has_divisor = (2..4096).any(|x| goal % x == 0 && goal / x < 4096);
        assert_eq!(has_divisor, is_feasible);
        with_machine(&has_factors(goal), |machine, mut state| {
            let mut forks = machine.run(&mut state, TURN, &mut NoHooks).forks;
            assert!(state.pending.is_none() && forks[0].pending.is_some());
            assert!(matches!(settle(machine, &mut state), Ending::Paused(_)));
            match settle(machine, &mut forks[0]) {
                Ending::Dropped => assert!(!is_feasible),
                ending => assert!(is_feasible && is_abort(&ending), "{ending:?}"),
            }
        });
    }
}

#[test]
fn a_signal_leaves_the_query_under_way_pending() {
    with_machine(&has_factors(3001 * 4001), |machine, mut state| {
        machine.signals.stop.store(true, Relaxed);
        let turn = machine.run(&mut state, Limits::instructions(u64::MAX), &mut NoHooks);
        assert!(!turn.ending.is_final() && turn.forks[0].pending.is_some());
    });
}

#[test]
fn a_hook_sees_a_fork_before_it_happens() {
    struct NoForks;
    impl<'p> Hooks<'p> for NoForks {
        type State = State<'p>;

        fn before_fork(&mut self, _: &mut Machine<'p>, _: &mut State<'p>) -> Step<Flow> {
            Err(Halt::DROPPED)
        }
    }
    with_machine(&sum_is(42), |machine, mut state| {
        let turn = machine.run(&mut state, Limits::instructions(1000), &mut NoForks);
        assert!(matches!(turn.ending, Ending::Dropped) && turn.forks.is_empty());
    });
}
