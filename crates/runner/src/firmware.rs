//! Finds the devices and the interrupt handlers that a job names in its program.

use lodestone_cases::{Device, Outside};
use lodestone_ir::{AccessMode, Constant, Operand, Operation, Owner, Program, Symbol, is_called};

use crate::{Error, Result};

/// Replaces names by symbols. A volatile variable that nothing defines is a device too, as a linker script would place it.
pub(crate) fn resolve(program: &Program, outside: &mut Outside) -> Result<()> {
    for name in &mut outside.interrupts {
        let functions = program.user_bodies().map(|(id, _)| &program.functions[id]);
        let found = functions
            .filter(|it| is_called(&it.name, name))
            .map(|it| &it.symbol);
        *name = only(found, "--interrupt", name, "function")?;
    }
    for device in &mut outside.devices {
        if let Device::Variable(name) = device {
            let variables = program
                .globals
                .values()
                .filter(|it| it.owner == Owner::User);
            let found = variables
                .filter(|it| it.name == *name || it.symbol == *name)
                .map(|it| &it.symbol);
            *name = only(found, "--device-memory", name, "global variable")?;
        }
    }
    let blocks = program
        .user_bodies()
        .flat_map(|(_, body)| body.blocks.values());
    for instruction in blocks
        .flat_map(|block| &block.instructions)
        .filter(|_| outside.strict)
    {
        if let Operation::Load { address, mode, .. } | Operation::Store { address, mode, .. } =
            &instruction.operation
            && let &Operand::Constant(Constant::Address {
                symbol: Symbol::Global(global),
                ..
            }) = address
            && *mode == AccessMode::Volatile
            && program.globals[global].initialiser.is_none()
        {
            let device = Device::Variable(program.globals[global].symbol.clone());
            outside
                .devices
                .extend(Some(device).filter(|it| !outside.devices.contains(it)));
        }
    }
    Ok(())
}

fn only<'a>(
    found: impl Iterator<Item = &'a String>,
    option: &str,
    name: &str,
    what: &str,
) -> Result<String> {
    match Vec::from_iter(found)[..] {
        [symbol] => Ok(symbol.clone()),
        [] => Err(Error::input(format!(
            "{option} {name}: the program has no such {what}. The compiler leaves out a static one that nothing uses"
        ))),
        _ => Err(Error::input(format!(
            "{option} {name}: the program has more than one such {what}"
        ))),
    }
}
