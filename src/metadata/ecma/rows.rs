//! Every table of ECMA-335 (II.22) and of the Portable PDB format, by the standard's names.

#![allow(
    dead_code,
    reason = "the whole format is declared, since every column takes up room"
)]

use super::column::{BlobRef, Column, GuidRef, Id, MAX_COLUMNS, Row, StringRef, Token, Width};
use crate::metadata::Result;

macro_rules! coded_indexes {
    (@table _) => { None };
    (@table $table:ident) => { Some(Table::$table) };
    ($($name:ident [$($table:tt)*])*) => {$(
        pub struct $name;

        impl $name {
            pub(super) const TABLES: &[Option<Table>] = &[$(coded_indexes!(@table $table)),*];
        }

        impl Column for $name {
            type Value = Token;
            const WIDTH: Width = Width::Coded(Self::TABLES);
            fn decode(cell: u32) -> Result<Token> {
                Token::decode(cell, Self::TABLES)
            }
        }
    )*};
}

macro_rules! tables {
    ($($number:literal $name:ident { $($field:ident: $column:ty),* })*) => {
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

            pub(super) fn columns(self) -> &'static [Width] {
                match self {
                    $(Self::$name => &[$(<$column>::WIDTH),*]),*
                }
            }
        }

        $(
            pub struct $name {
                $(pub $field: <$column as Column>::Value),*
            }

            impl Row for $name {
                const TABLE: Table = Table::$name;
                fn decode(cells: [u32; MAX_COLUMNS]) -> Result<Self> {
                    let [$($field,)* ..] = cells;
                    Ok(Self { $($field: <$column>::decode($field)?),* })
                }
            }
        )*
    };
}

coded_indexes! {
    TypeDefOrRef [TypeDef TypeRef TypeSpec]
    HasConstant [Field Param Property]
    HasCustomAttribute [
        MethodDef Field TypeRef TypeDef Param InterfaceImpl MemberRef Module DeclSecurity Property
        Event StandAloneSig ModuleRef TypeSpec Assembly AssemblyRef File ExportedType
        ManifestResource GenericParam GenericParamConstraint MethodSpec
    ]
    HasFieldMarshal [Field Param]
    HasDeclSecurity [TypeDef MethodDef Assembly]
    MemberRefParent [TypeDef TypeRef ModuleRef MethodDef TypeSpec]
    HasSemantics [Event Property]
    MethodDefOrRef [MethodDef MemberRef]
    MemberForwarded [Field MethodDef]
    Implementation [File AssemblyRef ExportedType]
    CustomAttributeType [_ _ MethodDef MemberRef _]
    ResolutionScope [Module ModuleRef AssemblyRef TypeRef]
    TypeOrMethodDef [TypeDef MethodDef]
    HasCustomDebugInformation [
        MethodDef Field TypeRef TypeDef Param InterfaceImpl MemberRef Module DeclSecurity Property
        Event StandAloneSig ModuleRef TypeSpec Assembly AssemblyRef File ExportedType
        ManifestResource GenericParam GenericParamConstraint MethodSpec
        Document LocalScope LocalVariable LocalConstant ImportScope
    ]
}

tables! {
    0x00 Module { generation: u16, name: StringRef, mvid: GuidRef, enc_id: GuidRef, enc_base_id: GuidRef }
    0x01 TypeRef { scope: ResolutionScope, name: StringRef, namespace: StringRef }
    0x02 TypeDef {
        flags: u32, name: StringRef, namespace: StringRef, extends: TypeDefOrRef,
        field_list: Id<Field>, method_list: Id<MethodDef>
    }
    0x03 FieldPtr { field: Id<Field> }
    0x04 Field { flags: u16, name: StringRef, signature: BlobRef }
    0x05 MethodPtr { method: Id<MethodDef> }
    0x06 MethodDef {
        rva: u32, impl_flags: u16, flags: u16, name: StringRef, signature: BlobRef, param_list: Id<Param>
    }
    0x07 ParamPtr { param: Id<Param> }
    0x08 Param { flags: u16, sequence: u16, name: StringRef }
    0x09 InterfaceImpl { class: Id<TypeDef>, interface: TypeDefOrRef }
    0x0A MemberRef { class: MemberRefParent, name: StringRef, signature: BlobRef }
    0x0B Constant { element_type: u16, parent: HasConstant, value: BlobRef }
    0x0C CustomAttribute { parent: HasCustomAttribute, constructor: CustomAttributeType, value: BlobRef }
    0x0D FieldMarshal { parent: HasFieldMarshal, native_type: BlobRef }
    0x0E DeclSecurity { action: u16, parent: HasDeclSecurity, permission_set: BlobRef }
    0x0F ClassLayout { packing_size: u16, class_size: u32, parent: Id<TypeDef> }
    0x10 FieldLayout { offset: u32, field: Id<Field> }
    0x11 StandAloneSig { signature: BlobRef }
    0x12 EventMap { parent: Id<TypeDef>, event_list: Id<Event> }
    0x13 EventPtr { event: Id<Event> }
    0x14 Event { flags: u16, name: StringRef, event_type: TypeDefOrRef }
    0x15 PropertyMap { parent: Id<TypeDef>, property_list: Id<Property> }
    0x16 PropertyPtr { property: Id<Property> }
    0x17 Property { flags: u16, name: StringRef, signature: BlobRef }
    0x18 MethodSemantics { semantics: u16, method: Id<MethodDef>, association: HasSemantics }
    0x19 MethodImpl { class: Id<TypeDef>, body: MethodDefOrRef, declaration: MethodDefOrRef }
    0x1A ModuleRef { name: StringRef }
    0x1B TypeSpec { signature: BlobRef }
    0x1C ImplMap { flags: u16, member: MemberForwarded, import_name: StringRef, import_scope: Id<ModuleRef> }
    0x1D FieldRva { rva: u32, field: Id<Field> }
    0x1E EncLog { token: u32, func_code: u32 }
    0x1F EncMap { token: u32 }
    0x20 Assembly {
        hash_algorithm: u32, major: u16, minor: u16, build: u16, revision: u16, flags: u32,
        public_key: BlobRef, name: StringRef, culture: StringRef
    }
    0x21 AssemblyProcessor { processor: u32 }
    0x22 AssemblyOs { platform: u32, major: u32, minor: u32 }
    0x23 AssemblyRef {
        major: u16, minor: u16, build: u16, revision: u16, flags: u32,
        public_key: BlobRef, name: StringRef, culture: StringRef, hash: BlobRef
    }
    0x24 AssemblyRefProcessor { processor: u32, assembly_ref: Id<AssemblyRef> }
    0x25 AssemblyRefOs { platform: u32, major: u32, minor: u32, assembly_ref: Id<AssemblyRef> }
    0x26 File { flags: u32, name: StringRef, hash: BlobRef }
    0x27 ExportedType {
        flags: u32, type_def_id: u32, name: StringRef, namespace: StringRef, implementation: Implementation
    }
    0x28 ManifestResource { offset: u32, flags: u32, name: StringRef, implementation: Implementation }
    0x29 NestedClass { nested: Id<TypeDef>, enclosing: Id<TypeDef> }
    0x2A GenericParam { number: u16, flags: u16, owner: TypeOrMethodDef, name: StringRef }
    0x2B MethodSpec { method: MethodDefOrRef, instantiation: BlobRef }
    0x2C GenericParamConstraint { owner: Id<GenericParam>, constraint: TypeDefOrRef }

    0x30 Document { name: BlobRef, hash_algorithm: GuidRef, hash: BlobRef, language: GuidRef }
    0x31 MethodDebugInformation { document: Id<Document>, sequence_points: BlobRef }
    0x32 LocalScope {
        method: Id<MethodDef>, import_scope: Id<ImportScope>, variable_list: Id<LocalVariable>,
        constant_list: Id<LocalConstant>, start_offset: u32, length: u32
    }
    0x33 LocalVariable { attributes: u16, index: u16, name: StringRef }
    0x34 LocalConstant { name: StringRef, signature: BlobRef }
    0x35 ImportScope { parent: Id<ImportScope>, imports: BlobRef }
    0x36 StateMachineMethod { move_next: Id<MethodDef>, kickoff: Id<MethodDef> }
    0x37 CustomDebugInformation { parent: HasCustomDebugInformation, kind: GuidRef, value: BlobRef }
}

impl Table {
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

/// The same bit in `FieldAttributes` and `MethodAttributes`.
const STATIC: u16 = 0x10;

impl Field {
    pub fn is_static(&self) -> bool {
        self.flags & STATIC != 0
    }
}

impl MethodDef {
    pub fn is_static(&self) -> bool {
        self.flags & STATIC != 0
    }
}

/// A table whose rows are looked up by what they belong to.
pub trait Keyed: Row {
    /// The position of the column that names the owner.
    const KEY: usize;
}

/// A table whose rows each own a run of rows of the table `R`.
pub trait Lists<R>: Row {
    /// The position of the column that holds the start of the run.
    const START: usize;
}

macro_rules! relations {
    ($($table:ident by $key:literal;)* -- $($owner:ident lists $item:ident from $start:literal;)*) => {
        $(impl Keyed for $table { const KEY: usize = $key; })*
        $(impl Lists<$item> for $owner { const START: usize = $start; })*
    };
}

relations! {
    Constant by 1;
    CustomAttribute by 0;
    CustomDebugInformation by 0;
    FieldRva by 1;
    GenericParam by 2;
    InterfaceImpl by 0;
    LocalScope by 0;
    MethodImpl by 0;
    NestedClass by 0;
    PropertyMap by 0;
    --
    TypeDef lists Field from 4;
    TypeDef lists MethodDef from 5;
    MethodDef lists Param from 5;
    PropertyMap lists Property from 1;
    LocalScope lists LocalVariable from 2;
}
