//! A thread's registers, as Windows' `CONTEXT`, which the runtime uses on every system.

/// Of x64, in words.
const LEN: usize = 154;
const FLAGS: usize = 6;
const CONTROL_AND_INTEGER: u64 = 0x0010_0003;
const STACK: usize = 19;
const FRAME: usize = 20;
const INSTRUCTION: usize = 31;

#[repr(C, align(16))]
#[derive(Clone)]
pub struct Context(pub(super) [u64; LEN]);

impl Default for Context {
    /// Asks for the registers that unwinding needs.
    fn default() -> Self {
        let mut context = Self([0; LEN]);
        context.0[FLAGS] = CONTROL_AND_INTEGER;
        context
    }
}

impl Context {
    /// From the Linux kernel's `user_regs_struct`.
    pub fn from_linux(registers: &[u64]) -> Option<Self> {
        /// Where rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 to r15 and rip are there.
        const ORDER: [usize; 17] = [10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0, 16];
        let mut context = Self::default();
        context.0[8] = registers.get(18)? << 32;
        for (to, from) in context.0[15..].iter_mut().zip(ORDER) {
            *to = *registers.get(from)?;
        }
        Some(context)
    }

    pub fn instruction(&self) -> u64 {
        self.0[INSTRUCTION]
    }

    pub fn stack(&self) -> u64 {
        self.0[STACK]
    }

    pub fn frame(&self) -> u64 {
        self.0[FRAME]
    }
}
