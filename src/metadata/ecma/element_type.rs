//! The element types (II.23.1.16): the codes that say what kind of type comes next.

/// A code that says what kind of type something is. Signatures and attribute blobs store it in one byte.
/// The runtime's interfaces pass it in 32 bits, as `CorElementType`.
///
/// It is a number rather than an enum because a file or a runtime may give a code that is not listed here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ElementType(pub u32);

impl ElementType {
    pub const VOID: Self = Self(0x01);
    pub const BOOLEAN: Self = Self(0x02);
    pub const CHAR: Self = Self(0x03);
    pub const I1: Self = Self(0x04);
    pub const U1: Self = Self(0x05);
    pub const I2: Self = Self(0x06);
    pub const U2: Self = Self(0x07);
    pub const I4: Self = Self(0x08);
    pub const U4: Self = Self(0x09);
    pub const I8: Self = Self(0x0A);
    pub const U8: Self = Self(0x0B);
    pub const R4: Self = Self(0x0C);
    pub const R8: Self = Self(0x0D);
    pub const STRING: Self = Self(0x0E);
    /// An unmanaged pointer.
    pub const PTR: Self = Self(0x0F);
    /// A managed pointer, as a `ref` parameter has.
    pub const BYREF: Self = Self(0x10);
    pub const VALUETYPE: Self = Self(0x11);
    pub const CLASS: Self = Self(0x12);
    /// A generic parameter of a type.
    pub const VAR: Self = Self(0x13);
    /// An array of any rank and with any bounds.
    pub const ARRAY: Self = Self(0x14);
    /// A generic type with its type arguments.
    pub const GENERICINST: Self = Self(0x15);
    pub const TYPEDBYREF: Self = Self(0x16);
    /// `nint`.
    pub const I: Self = Self(0x18);
    /// `nuint`.
    pub const U: Self = Self(0x19);
    /// A function pointer.
    pub const FNPTR: Self = Self(0x1B);
    pub const OBJECT: Self = Self(0x1C);
    /// A one-dimensional array that starts at 0.
    pub const SZARRAY: Self = Self(0x1D);
    /// A generic parameter of a method.
    pub const MVAR: Self = Self(0x1E);
    /// A `modreq`.
    pub const CMOD_REQD: Self = Self(0x1F);
    /// A `modopt`.
    pub const CMOD_OPT: Self = Self(0x20);
    /// Marks where the optional arguments of a `vararg` call begin.
    pub const SENTINEL: Self = Self(0x41);
    /// Marks a local whose object the garbage collector may not move.
    pub const PINNED: Self = Self(0x45);

    // These occur only in attribute blobs.

    /// An argument of type `System.Type`.
    pub const SYSTEM_TYPE: Self = Self(0x50);
    /// An argument of type `object`.
    pub const BOXED: Self = Self(0x51);
    /// A named argument that sets a field.
    pub const FIELD: Self = Self(0x53);
    /// A named argument that sets a property.
    pub const PROPERTY: Self = Self(0x54);
    /// An argument whose type is an enum.
    pub const ENUM: Self = Self(0x55);

    /// The code as a blob stores it.
    pub const fn byte(self) -> u8 {
        self.0 as u8
    }

    /// Whether this is `bool`, `char`, or an integer or floating-point type of a fixed width.
    pub fn is_plain_number(self) -> bool {
        (Self::BOOLEAN.0..=Self::R8.0).contains(&self.0)
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::ARRAY | Self::SZARRAY)
    }

    /// Whether this is an unmanaged pointer to data or to a function.
    pub fn is_pointer(self) -> bool {
        matches!(self, Self::PTR | Self::FNPTR)
    }

    /// The built-in type that this code stands for, if it stands for one.
    pub fn primitive(self) -> Option<Primitive> {
        Some(match self {
            Self::VOID => Primitive::Void,
            Self::BOOLEAN => Primitive::Boolean,
            Self::CHAR => Primitive::Char,
            Self::I1 => Primitive::SByte,
            Self::U1 => Primitive::Byte,
            Self::I2 => Primitive::Int16,
            Self::U2 => Primitive::UInt16,
            Self::I4 => Primitive::Int32,
            Self::U4 => Primitive::UInt32,
            Self::I8 => Primitive::Int64,
            Self::U8 => Primitive::UInt64,
            Self::R4 => Primitive::Single,
            Self::R8 => Primitive::Double,
            Self::STRING => Primitive::String,
            Self::TYPEDBYREF => Primitive::TypedReference,
            Self::I => Primitive::IntPtr,
            Self::U => Primitive::UIntPtr,
            Self::OBJECT => Primitive::Object,
            _ => return None,
        })
    }
}

impl From<u8> for ElementType {
    fn from(code: u8) -> Self {
        Self(code.into())
    }
}

/// A built-in type, which a signature spells in one byte. Each is called by its name in `System`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Void,
    Boolean,
    Char,
    SByte,
    Byte,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Single,
    Double,
    String,
    TypedReference,
    IntPtr,
    UIntPtr,
    Object,
}

impl Primitive {
    /// Every built-in type, in the order of their codes.
    pub fn all() -> impl Iterator<Item = Self> {
        (ElementType::VOID.0..=ElementType::OBJECT.0)
            .filter_map(|code| ElementType(code).primitive())
    }

    /// Finds a built-in type by its name in `System`, such as `Int32`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|kind| kind.name() == name)
    }

    /// The type's name in `System`, such as `Int32`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Void => "Void",
            Self::Boolean => "Boolean",
            Self::Char => "Char",
            Self::SByte => "SByte",
            Self::Byte => "Byte",
            Self::Int16 => "Int16",
            Self::UInt16 => "UInt16",
            Self::Int32 => "Int32",
            Self::UInt32 => "UInt32",
            Self::Int64 => "Int64",
            Self::UInt64 => "UInt64",
            Self::Single => "Single",
            Self::Double => "Double",
            Self::String => "String",
            Self::TypedReference => "TypedReference",
            Self::IntPtr => "IntPtr",
            Self::UIntPtr => "UIntPtr",
            Self::Object => "Object",
        }
    }

    pub fn element_type(self) -> ElementType {
        match self {
            Self::Void => ElementType::VOID,
            Self::Boolean => ElementType::BOOLEAN,
            Self::Char => ElementType::CHAR,
            Self::SByte => ElementType::I1,
            Self::Byte => ElementType::U1,
            Self::Int16 => ElementType::I2,
            Self::UInt16 => ElementType::U2,
            Self::Int32 => ElementType::I4,
            Self::UInt32 => ElementType::U4,
            Self::Int64 => ElementType::I8,
            Self::UInt64 => ElementType::U8,
            Self::Single => ElementType::R4,
            Self::Double => ElementType::R8,
            Self::String => ElementType::STRING,
            Self::TypedReference => ElementType::TYPEDBYREF,
            Self::IntPtr => ElementType::I,
            Self::UIntPtr => ElementType::U,
            Self::Object => ElementType::OBJECT,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_and_codes_of_built_in_types_lead_back_to_them() {
        assert_eq!(Primitive::all().count(), 18);
        for kind in Primitive::all() {
            assert_eq!(kind.name(), format!("{kind:?}"));
            assert_eq!(Primitive::from_name(kind.name()), Some(kind));
            assert_eq!(kind.element_type().primitive(), Some(kind));
        }
        assert_eq!(ElementType::CLASS.primitive(), None);
    }
}
