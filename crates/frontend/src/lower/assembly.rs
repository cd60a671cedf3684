//! Lowers the inline assembly whose effect we know: barriers, bit scans, `cpuid`, and the masking of interrupts.

use lodestone_ir::{BinaryOp, Constant, Operand, Predicate, Type, UnaryOp};

use super::emit::Scalar;
use super::function::FunctionLowerer;
use super::{Lowering, unsupported};
use crate::llvm::{TypeKind, Value};

const INT: Type = Type::Int(32);

/// Barriers and hints. Threads are sequentially consistent here, so none of them has an effect.
const WITHOUT_EFFECT: &str = "nop pause rep repz lock mfence lfence sfence prefetcht0 prefetcht1 prefetcht2 prefetchnta \
    vzeroupper dmb dsb isb yield sev fence fence.i";

/// `$0` and the like, or a number.
#[derive(Clone, Copy)]
enum Source {
    Operand(usize),
    Number(u32),
}

enum Effect {
    /// From the second operand to the first.
    Unary(UnaryOp, usize, usize),
    /// x86's `bsr` if it is from the top, or else `bsf`. They keep their destination if there is no bit.
    BitScan {
        from_top: bool,
        to: usize,
        from: usize,
    },
    Store,
    /// `cpuid` or `xgetbv`, whose operands are fixed registers.
    AskProcessor(&'static str),
    /// A function of the C runtime that stands for the instruction.
    Call {
        name: &'static str,
        arguments: Vec<Source>,
        result: Option<usize>,
    },
}

struct Assembly {
    /// In lower case, without comments, and with single blanks between a mnemonic and its operands.
    instructions: Vec<String>,
    /// Of the operands, without the registers that it clobbers.
    constraints: Vec<String>,
}

impl Assembly {
    fn of(call: Value) -> Self {
        // It prints as: TYPE asm FLAGS "TEMPLATE", "CONSTRAINTS"
        let text = call.callee().to_text();
        let quoted: Vec<&str> = text.rsplitn(5, '"').collect();
        let mut template = quoted[3]
            .replace("\\0A", "\n")
            .replace("\\09", " ")
            .to_lowercase();
        while let Some((before, comment)) = template.split_once("/*") {
            template = [
                before,
                comment.split_once("*/").map_or("", |(_, after)| after),
            ]
            .join(" ");
        }
        let lines = template.lines().map(str::trim_start);
        let lines =
            lines.filter(|line| !["#", "//", "@"].iter().any(|mark| line.starts_with(mark)));
        let words = |text: &str| {
            Vec::from_iter(text.split([' ', ',']).filter(|it| !it.is_empty())).join(" ")
        };
        let constraints = quoted[1]
            .split(',')
            .filter(|it| !it.is_empty() && !it.starts_with('~'));
        Assembly {
            instructions: lines
                .flat_map(|it| it.split(';'))
                .map(words)
                .filter(|it| !it.is_empty())
                .collect(),
            constraints: constraints.map(String::from).collect(),
        }
    }

    /// `None` if we do not know one of its instructions.
    fn effects(&self, call: Value) -> Option<Vec<Effect>> {
        let instructions = Vec::from_iter(self.instructions.iter().map(String::as_str));
        if self.is_byte_swap(&instructions, call) {
            return Some(vec![Effect::Unary(UnaryOp::SwapBytes, 0, 0)]);
        }
        if self.is_store(&instructions, call) {
            return Some(vec![Effect::Store]);
        }
        // Code that may be position-independent saves `rbx` around `cpuid`, and moves its value elsewhere.
        let saves = |it: &&str| {
            it.contains("bx")
                && ["mov", "xchg", "push", "pop"]
                    .iter()
                    .any(|op| it.starts_with(op))
        };
        let effects = if instructions
            .iter()
            .copied()
            .filter(|it| !saves(it))
            .eq(["cpuid"])
        {
            vec![Effect::AskProcessor("__lodestone_cpuid")]
        } else {
            let known = instructions.into_iter().filter(|it| !has_no_effect(it));
            known.map(effect).collect::<Option<_>>()?
        };
        let is_in_memory = |constraint: &String| constraint.contains('*');
        (effects.is_empty() || !self.constraints.iter().any(is_in_memory)).then_some(effects)
    }

    /// Whether it is one of the x86 idioms with which older C libraries wrote `ntohl` and its relatives.
    fn is_byte_swap(&self, instructions: &[&str], call: Value) -> bool {
        const SWAP_HALF: &str = "rorw $$8 ${0:w}";
        self.constraints == ["=r", "0"]
            && call.ty().kind() == TypeKind::Integer
            && call.operand(0).ty() == call.ty()
            && matches!(
                (call.ty().int_width(), instructions),
                (16, [SWAP_HALF | "rolw $$8 ${0:w}"])
                    | (
                        32,
                        ["bswap $0" | "bswapl $0"] | [SWAP_HALF, "rorl $$16 $0", SWAP_HALF]
                    )
                    | (
                        64,
                        ["bswap $0" | "bswapq $0" | "bswap ${0:q}" | "bswapq ${0:q}"]
                    )
            )
    }

    /// Whether it only moves its first operand, a register, to its second, which is in memory.
    fn is_store(&self, instructions: &[&str], call: Value) -> bool {
        let suffix = || match call.operand(0).ty() {
            ty if ty.kind() == TypeKind::Integer => "bwlq"
                .chars()
                .nth(ty.int_width().ilog2().checked_sub(3)? as usize),
            _ => None,
        };
        self.constraints == ["r", "*m"]
            && suffix().is_some_and(|it| instructions == [format!("mov{it} $0 $1")])
    }

    /// An output is either a result, or is written through an argument.
    fn is_result(&self, operand: usize) -> bool {
        (self.constraints.get(operand)).is_some_and(|it| it.starts_with('=') && !it.contains('*'))
    }

    /// The operand's position among the results if it is one, and else among the arguments.
    fn position(&self, operand: usize) -> u32 {
        (0..operand)
            .filter(|&it| self.is_result(it) == self.is_result(operand))
            .count() as u32
    }
}

fn has_no_effect(instruction: &str) -> bool {
    let instruction = instruction
        .trim_start_matches("lock ")
        .trim_start_matches("rep ");
    let mnemonic = instruction.split(' ').next().unwrap_or_default();
    // The barrier of x86 processors before `mfence` adds nothing to the top of the stack.
    let adds_nothing = ["addl $$0 ", "addq $$0 ", "orl $$0 ", "orq $$0 "]
        .iter()
        .any(|it| instruction.starts_with(it));
    WITHOUT_EFFECT.split_whitespace().any(|it| it == mnemonic)
        || (adds_nothing && instruction.ends_with("sp)"))
}

fn effect(instruction: &str) -> Option<Effect> {
    let operand = |text: &str| text.strip_prefix('$')?.parse().ok();
    let source = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok().map(Source::Number),
        None => operand(text)
            .map(Source::Operand)
            .or(text.parse().ok().map(Source::Number)),
    };
    let call = |name, arguments, result| Effect::Call {
        name,
        arguments,
        result,
    };
    let change_status = |mnemonic: &str, bits, result| {
        let (bits, none) = (source(bits)?, Source::Number(0));
        let cleared_and_set = match mnemonic
            .trim_start_matches("csr")
            .trim_start_matches('r')
            .trim_end_matches('i')
        {
            "c" => vec![bits, none],
            "s" => vec![none, bits],
            "w" => vec![Source::Number(u32::MAX), bits],
            _ => return None,
        };
        Some(call("__lodestone_change_mstatus", cleared_and_set, result))
    };
    Some(match Vec::from_iter(instruction.split(' '))[..] {
        ["xgetbv"] | [".byte", "0x0f", "0x01", "0xd0"] => {
            Effect::AskProcessor("__lodestone_xgetbv_part")
        }
        ["cpsid", "i"] => call("__disable_irq", vec![], None),
        ["cpsie", "i"] => call("__enable_irq", vec![], None),
        ["wfi" | "wfe"] => call("__WFI", vec![], None),
        ["mrs", to, "primask"] => call("__get_PRIMASK", vec![], Some(operand(to)?)),
        ["msr", "primask", from] => call("__set_PRIMASK", vec![source(from)?], None),
        ["csrr", to, "mstatus"] => change_status("csrs", "0", Some(operand(to)?))?,
        [mnemonic, "mstatus", bits] | [mnemonic, "zero" | "x0", "mstatus", bits] => {
            change_status(mnemonic, bits, None)?
        }
        [mnemonic, to, "mstatus", bits] => change_status(mnemonic, bits, Some(operand(to)?))?,
        [mnemonic, first, second] => {
            let (first, second) = (operand(first)?, operand(second)?);
            // Arm names the destination first, and x86 last.
            match mnemonic.trim_end_matches(['w', 'l', 'q']) {
                "clz" => Effect::Unary(UnaryOp::LeadingZeros, first, second),
                "rbit" => Effect::Unary(UnaryOp::ReverseBits, first, second),
                "rev" => Effect::Unary(UnaryOp::SwapBytes, first, second),
                "lzcnt" => Effect::Unary(UnaryOp::LeadingZeros, second, first),
                "tzcnt" => Effect::Unary(UnaryOp::TrailingZeros, second, first),
                "popcnt" => Effect::Unary(UnaryOp::CountOnes, second, first),
                scan @ ("bsr" | "bsf") => Effect::BitScan {
                    from_top: scan == "bsr",
                    to: second,
                    from: first,
                },
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// Whether a call is to assembly whose effect we do not know.
pub fn is_opaque_assembly(call: Value) -> bool {
    call.callee().is_assembly() && Assembly::of(call).effects(call).is_none()
}

impl FunctionLowerer<'_> {
    pub fn assembly(&mut self, call: Value) -> Lowering<Vec<Scalar>> {
        let assembly = Assembly::of(call);
        let Some(effects) = assembly.effects(call) else {
            return unsupported("inline assembly");
        };
        let mut operands = self.tied_outputs(&assembly, call)?;
        // Where there is an effect, the operands are numbers, and the results come first.
        let results = operands.len();
        if !effects.is_empty() {
            for argument in call.arguments() {
                operands.push(self.scalar(argument)?);
            }
        }
        for effect in &effects {
            if operands.len() != assembly.constraints.len()
                || self.apply(effect, &assembly, &mut operands).is_none()
            {
                return unsupported("inline assembly");
            }
        }
        operands.truncate(results);
        Ok(operands)
    }

    fn apply(
        &mut self,
        effect: &Effect,
        assembly: &Assembly,
        operands: &mut [Scalar],
    ) -> Option<()> {
        let emit = &mut self.emit;
        let (to, value) = match *effect {
            Effect::Store => {
                emit.store(&operands[1], &operands[0]);
                return Some(());
            }
            Effect::Unary(op, to, from) => (to, emit.unary(op, operands.get(from)?)),
            Effect::BitScan { from_top, to, from } => {
                let bits = emit.as_integer(operands.get(from)?);
                let position = if from_top {
                    let zeros = emit.unary(UnaryOp::LeadingZeros, &bits);
                    emit.binary(
                        BinaryOp::Sub,
                        &emit.number(emit.width(bits.ty) - 1, bits.ty),
                        &zeros,
                    )
                } else {
                    emit.unary(UnaryOp::TrailingZeros, &bits)
                };
                let (is_zero, old) = (
                    emit.compare_with(Predicate::Eq, &bits, 0),
                    operands.get(to)?,
                );
                let position = emit.convert(&position, old.ty);
                (to, emit.select(&is_zero, old, &position))
            }
            Effect::AskProcessor(function) => {
                self.ask_processor(function, assembly, operands);
                return Some(());
            }
            Effect::Call {
                name,
                ref arguments,
                result,
            } => {
                let mut value = |source: &Source| match *source {
                    Source::Operand(index) => Some(emit.convert(operands.get(index)?, INT)),
                    Source::Number(number) => Some(emit.number(number, INT)),
                };
                let arguments = arguments
                    .iter()
                    .map(&mut value)
                    .collect::<Option<Vec<_>>>()?;
                let values = self.call_runtime(name, &arguments, result.map(|_| INT).as_slice());
                let Some(to) = result else { return Some(()) };
                (to, values[0].clone())
            }
        };
        *operands.get_mut(to)? = self.emit.convert(&value, operands.get(to)?.ty);
        Some(())
    }

    /// The function takes `eax`, `ecx` and the number of the register that is wanted, from `eax` to `edx`.
    fn ask_processor(&mut self, function: &str, assembly: &Assembly, operands: &mut [Scalar]) {
        let register = |constraint: &String| {
            ["ax}", "bx}", "cx}", "dx}"]
                .iter()
                .position(|it| constraint.ends_with(it))
        };
        let registers = Vec::from_iter(assembly.constraints.iter().map(register));
        let inputs = [0, 2].map(|wanted| {
            let given = registers
                .iter()
                .rposition(|&it| it == Some(wanted))
                .map(|at| &operands[at]);
            let given = given
                .filter(|it| !matches!(it.operand, Operand::Constant(Constant::Uninitialised)));
            given.map_or(Scalar::zero(INT), |it| self.emit.convert(it, INT))
        });
        for operand in (0..operands.len()).filter(|&it| assembly.is_result(it)) {
            let wanted = self.emit.number(registers[operand].unwrap_or(1), INT);
            let value = self.call_runtime(function, &[&inputs[..], &[wanted]].concat(), &[INT]);
            operands[operand] = self.emit.convert(&value[0], operands[operand].ty);
        }
    }

    /// What the outputs hold before the first instruction: the input that is tied to each.
    fn tied_outputs(&mut self, assembly: &Assembly, call: Value) -> Lowering<Vec<Scalar>> {
        let types = self.module.scalar_types(call.ty())?;
        let unset = |&ty: &Type| Scalar::constant(Constant::Uninitialised, ty);
        let mut outputs: Vec<Scalar> = types.iter().map(unset).collect();
        for (operand, constraint) in assembly.constraints.iter().enumerate() {
            let first_alternative = constraint.split('|').next().unwrap_or_default();
            let Ok(tied) = first_alternative.parse() else {
                continue;
            };
            let (argument, position) = (
                call.operand(assembly.position(operand)),
                assembly.position(tied),
            );
            let input = self.scalars(argument)?;
            if !assembly.is_result(tied) {
                let place = self.scalar(call.operand(position))?;
                let types = self
                    .module
                    .scalar_types(call.pointee_type(position).unwrap_or(argument.ty()))?;
                if let [value] = &self.emit.reinterpret(&input, &types)[..] {
                    self.emit.store(&place, value);
                }
                continue;
            }
            let range = match (0..assembly.constraints.len())
                .filter(|&it| assembly.is_result(it))
                .count()
            {
                1 => 0..types.len(),
                _ => self.module.member_range(call.ty(), &[position])?,
            };
            outputs.splice(range.clone(), self.emit.reinterpret(&input, &types[range]));
        }
        Ok(outputs)
    }
}
