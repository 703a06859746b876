//! A thread's registers, as Windows' `CONTEXT`, which the runtime uses on every system.

/// The size in words of x64's `CONTEXT`, which is larger than arm64's.
const LEN: usize = 154;

/// The positions of the fields in a processor's `CONTEXT`, counted in words.
struct Layout {
    flags: usize,
    /// The flags that ask for the registers that unwinding needs.
    control_and_integer: u64,
    /// The status register is this word's upper half.
    status: usize,
    first_register: usize,
    stack: usize,
    frame: usize,
    instruction: usize,
    /// The flag that asks for the floating-point registers too.
    floating_point: u64,
    /// The two integer registers in which a call leaves its result.
    integer_results: [usize; 2],
    /// The lower halves of the two floating-point registers in which a call leaves its result.
    float_results: [usize; 2],
    /// For each register from the first to the instruction pointer, and then for the status register, its position
    /// in the Linux kernel's record.
    linux: &'static [usize],
    /// The same for the macOS kernel's record.
    mach: &'static [usize],
}

/// The registers are rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 to r15 and rip.
const X64: Layout = Layout {
    flags: 6,
    control_and_integer: 0x0010_0003,
    status: 8,
    first_register: 15,
    stack: 19,
    frame: 20,
    instruction: 31,
    floating_point: 0x8,
    integer_results: [15, 17],
    float_results: [52, 54],
    linux: &[10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0, 16, 18],
    mach: &[0, 2, 3, 1, 7, 6, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17],
};

/// The registers are x0 to x28, fp, lr, sp and pc. Both kernels have the same order.
const ARM64: Layout = Layout {
    flags: 0,
    control_and_integer: 0x0040_0003,
    status: 0,
    first_register: 1,
    stack: 32,
    frame: 30,
    instruction: 33,
    floating_point: 0x4,
    integer_results: [1, 2],
    float_results: [34, 36],
    linux: IN_ORDER,
    mach: IN_ORDER,
};

const IN_ORDER: &[usize] = &[
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
    26, 27, 28, 29, 30, 31, 32, 33,
];

/// The layout for the processor that we run on.
const OWN: Layout = if cfg!(target_arch = "aarch64") {
    ARM64
} else {
    X64
};

/// A thread's registers.
#[repr(C, align(16))]
#[derive(Clone)]
pub struct Context(pub(super) [u64; LEN]);

/// The registers in which a call leaves its result.
pub struct ResultRegisters {
    pub integers: [u64; 2],
    pub floats: [u64; 2],
}

impl Layout {
    /// A context whose registers are zero, and whose flags ask for the registers that unwinding needs.
    fn empty(&self) -> Context {
        let mut context = Context([0; LEN]);
        context.0[self.flags] = self.control_and_integer;
        context
    }

    /// A context with the registers of a kernel's record, whose positions are in `order`.
    fn filled(&self, order: &[usize], registers: &[u64]) -> Option<Context> {
        let (status, order) = order.split_last()?;
        let mut context = self.empty();
        context.0[self.status] |= registers.get(*status)? << 32;
        for (to, from) in context.0[self.first_register..].iter_mut().zip(order) {
            *to = *registers.get(*from)?;
        }
        Some(context)
    }
}

impl Default for Context {
    fn default() -> Self {
        OWN.empty()
    }
}

impl Context {
    /// Converts a `user_regs_struct` or `user_pt_regs`.
    pub fn from_linux(registers: &[u64]) -> Option<Self> {
        OWN.filled(OWN.linux, registers)
    }

    /// Converts a `x86_thread_state64_t` or `arm_thread_state64_t`.
    pub fn from_mach(registers: &[u64]) -> Option<Self> {
        OWN.filled(OWN.mach, registers)
    }

    /// Takes the integer and control registers of a `CONTEXT` from a minidump.
    pub fn from_windows(words: &[u64]) -> Option<Self> {
        let mut context = Self::default();
        let kept = OWN.flags + 1..=OWN.instruction;
        context.0[kept.clone()].copy_from_slice(words.get(kept)?);
        Some(context)
    }

    /// A context whose flags ask for the floating-point registers too.
    pub(super) fn with_floating_point() -> Self {
        let mut context = Self::default();
        context.0[OWN.flags] |= OWN.floating_point;
        context
    }

    pub fn results(&self) -> ResultRegisters {
        ResultRegisters {
            integers: OWN.integer_results.map(|word| self.0[word]),
            floats: OWN.float_results.map(|word| self.0[word]),
        }
    }

    /// The flags that say which registers it has.
    pub(super) fn flags(&self) -> u32 {
        self.0[OWN.flags] as u32
    }

    /// The same registers, with the stack pointer and the frame pointer raised by so many bytes.
    pub fn moved(&self, stack_distance: u64, frame_distance: u64) -> Self {
        let mut moved = self.clone();
        moved.0[OWN.stack] = self.stack().wrapping_add(stack_distance);
        moved.0[OWN.frame] = self.frame().wrapping_add(frame_distance);
        moved
    }

    /// The instruction pointer.
    pub fn instruction(&self) -> u64 {
        self.0[OWN.instruction]
    }

    /// The stack pointer.
    pub fn stack(&self) -> u64 {
        self.0[OWN.stack]
    }

    /// The frame pointer.
    pub fn frame(&self) -> u64 {
        self.0[OWN.frame]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The offsets are those of `winnt.h`, and the positions those of each kernel's headers.
    #[test]
    fn each_kernels_registers_land_where_windows_has_them() {
        let registers: Vec<u64> = (0..34).collect();
        for (layout, order, offsets, expected) in [
            (X64, X64.linux, [0x98, 0xA0, 0xF8], [19, 4, 16]),
            (X64, X64.mach, [0x98, 0xA0, 0xF8], [7, 6, 16]),
            (ARM64, ARM64.linux, [0x100, 0xF0, 0x108], [31, 29, 32]),
            (ARM64, ARM64.mach, [0x100, 0xF0, 0x108], [31, 29, 32]),
        ] {
            let context = layout.filled(order, &registers).unwrap();
            assert_eq!(
                [layout.stack, layout.frame, layout.instruction].map(|word| word * 8),
                offsets
            );
            assert_eq!(offsets.map(|offset| context.0[offset / 8]), expected);
            assert_eq!(
                context.0[layout.flags] as u32,
                layout.control_and_integer as u32
            );
            assert!(layout.filled(order, &registers[..10]).is_none());
        }
    }
}
