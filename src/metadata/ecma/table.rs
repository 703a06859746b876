//! The names and numbers of the tables. Their columns are in `rows.rs`.

macro_rules! table_numbers {
    ($($number:literal $name:ident)*) => {
        /// A table of ECMA-335 (II.22) or of the Portable PDB format. Its number is the top byte of its tokens.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Table {
            $($name = $number),*
        }

        impl Table {
            pub(super) fn from_number(number: usize) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

table_numbers! {
    0x00 Module
    0x01 TypeRef
    0x02 TypeDef
    0x03 FieldPtr
    0x04 Field
    0x05 MethodPtr
    0x06 MethodDef
    0x07 ParamPtr
    0x08 Param
    0x09 InterfaceImpl
    0x0A MemberRef
    0x0B Constant
    0x0C CustomAttribute
    0x0D FieldMarshal
    0x0E DeclSecurity
    0x0F ClassLayout
    0x10 FieldLayout
    0x11 StandAloneSig
    0x12 EventMap
    0x13 EventPtr
    0x14 Event
    0x15 PropertyMap
    0x16 PropertyPtr
    0x17 Property
    0x18 MethodSemantics
    0x19 MethodImpl
    0x1A ModuleRef
    0x1B TypeSpec
    0x1C ImplMap
    0x1D FieldRva
    0x1E EncLog
    0x1F EncMap
    0x20 Assembly
    0x21 AssemblyProcessor
    0x22 AssemblyOs
    0x23 AssemblyRef
    0x24 AssemblyRefProcessor
    0x25 AssemblyRefOs
    0x26 File
    0x27 ExportedType
    0x28 ManifestResource
    0x29 NestedClass
    0x2A GenericParam
    0x2B MethodSpec
    0x2C GenericParamConstraint

    0x30 Document
    0x31 MethodDebugInformation
    0x32 LocalScope
    0x33 LocalVariable
    0x34 LocalConstant
    0x35 ImportScope
    0x36 StateMachineMethod
    0x37 CustomDebugInformation
}

impl Table {
    /// The table's number, which is also its position in the table stream.
    pub(super) fn number(self) -> usize {
        self as usize
    }

    /// The table through which lists of these rows go in uncompressed (`#-`) metadata.
    pub(super) fn pointer_table(self) -> Option<Self> {
        match self {
            Self::Field => Some(Self::FieldPtr),
            Self::MethodDef => Some(Self::MethodPtr),
            Self::Param => Some(Self::ParamPtr),
            Self::Event => Some(Self::EventPtr),
            Self::Property => Some(Self::PropertyPtr),
            _ => None,
        }
    }
}
