//! The bits of the tables' `flags` columns (II.23.1), as far as they are used.

/// The accessibility of a method or a field. It is a number under [`access::MASK`], not a set of bits.
pub mod access {
    pub const MASK: u16 = 0x0007;
    pub const PRIVATE: u16 = 1;
    /// `private protected`.
    pub const FAMILY_AND_ASSEMBLY: u16 = 2;
    /// `internal`.
    pub const ASSEMBLY: u16 = 3;
    /// `protected`.
    pub const FAMILY: u16 = 4;
    /// `protected internal`.
    pub const FAMILY_OR_ASSEMBLY: u16 = 5;
    pub const PUBLIC: u16 = 6;
}

/// `FieldAttributes`.
pub mod field {
    pub const STATIC: u16 = 0x0010;
    /// `readonly`.
    pub const INIT_ONLY: u16 = 0x0020;
    /// `const`.
    pub const LITERAL: u16 = 0x0040;
}

/// `MethodAttributes`.
pub mod method {
    pub const STATIC: u16 = 0x0010;
    /// `sealed`.
    pub const FINAL: u16 = 0x0020;
    pub const VIRTUAL: u16 = 0x0040;
    /// The method starts a virtual method of its own, and overrides none by its name.
    pub const NEW_SLOT: u16 = 0x0100;
    pub const ABSTRACT: u16 = 0x0400;
    /// The method is an accessor, an operator or a constructor.
    pub const SPECIAL_NAME: u16 = 0x0800;
}

/// `MethodImplAttributes`.
pub mod method_impl {
    pub const NO_INLINING: u16 = 0x0008;
    /// The runtime itself suspends the method, which therefore has no state machine (.NET 11).
    pub const RUNTIME_ASYNC: u16 = 0x2000;
}

/// `ParamAttributes`.
pub mod param {
    pub const IN: u16 = 0x0001;
    pub const OUT: u16 = 0x0002;
    pub const OPTIONAL: u16 = 0x0010;
}

/// `TypeAttributes`.
pub mod type_def {
    /// The visibility is a number under this mask, not a set of bits.
    pub const VISIBILITY_MASK: u32 = 0x0007;
    pub const PUBLIC: u32 = 1;
    pub const NESTED_PUBLIC: u32 = 2;

    #[cfg(feature = "debugger")]
    pub const SEQUENTIAL_LAYOUT: u32 = 0x0008;
    pub const EXPLICIT_LAYOUT: u32 = 0x0010;
    pub const INTERFACE: u32 = 0x0020;
    pub const ABSTRACT: u32 = 0x0080;
    pub const SEALED: u32 = 0x0100;
    pub const BEFORE_FIELD_INIT: u32 = 0x0010_0000;
}
