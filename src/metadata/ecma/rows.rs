//! The columns of every table of ECMA-335 (II.22) and of the Portable PDB format, by the standard's names.

#![allow(
    dead_code,
    reason = "the whole format is declared, since every column takes up room"
)]

use super::column::{BlobRef, Column, GuidRef, Id, MAX_COLUMNS, Row, StringRef, Token, Width};
use super::{Table, flags};
use crate::metadata::Result;

/// Declares each kind of coded index (II.24.2.6), with the tables that its tags name. `_` is an unused tag.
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
            #[inline]
            fn decode(cell: u32) -> Result<Token> {
                Token::decode(cell, Self::TABLES)
            }
        }
    )*};
}

/// Declares each table's columns, and a struct of the table's name for its decoded rows.
macro_rules! tables {
    ($($name:ident { $($field:ident: $column:ty),* })*) => {
        impl Table {
            /// What decides the width of each column, in the order in which the columns are stored.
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
                const COLUMNS: usize = [$(stringify!($field)),*].len();
                #[inline]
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
    Module { generation: u16, name: StringRef, mvid: GuidRef, enc_id: GuidRef, enc_base_id: GuidRef }
    TypeRef { scope: ResolutionScope, name: StringRef, namespace: StringRef }
    TypeDef {
        flags: u32, name: StringRef, namespace: StringRef, extends: TypeDefOrRef,
        field_list: Id<Field>, method_list: Id<MethodDef>
    }
    FieldPtr { field: Id<Field> }
    Field { flags: u16, name: StringRef, signature: BlobRef }
    MethodPtr { method: Id<MethodDef> }
    MethodDef {
        rva: u32, impl_flags: u16, flags: u16, name: StringRef, signature: BlobRef, param_list: Id<Param>
    }
    ParamPtr { param: Id<Param> }
    Param { flags: u16, sequence: u16, name: StringRef }
    InterfaceImpl { class: Id<TypeDef>, interface: TypeDefOrRef }
    MemberRef { class: MemberRefParent, name: StringRef, signature: BlobRef }
    Constant { element_type: u16, parent: HasConstant, value: BlobRef }
    CustomAttribute { parent: HasCustomAttribute, constructor: CustomAttributeType, value: BlobRef }
    FieldMarshal { parent: HasFieldMarshal, native_type: BlobRef }
    DeclSecurity { action: u16, parent: HasDeclSecurity, permission_set: BlobRef }
    ClassLayout { packing_size: u16, class_size: u32, parent: Id<TypeDef> }
    FieldLayout { offset: u32, field: Id<Field> }
    StandAloneSig { signature: BlobRef }
    EventMap { parent: Id<TypeDef>, event_list: Id<Event> }
    EventPtr { event: Id<Event> }
    Event { flags: u16, name: StringRef, event_type: TypeDefOrRef }
    PropertyMap { parent: Id<TypeDef>, property_list: Id<Property> }
    PropertyPtr { property: Id<Property> }
    Property { flags: u16, name: StringRef, signature: BlobRef }
    MethodSemantics { semantics: u16, method: Id<MethodDef>, association: HasSemantics }
    MethodImpl { class: Id<TypeDef>, body: MethodDefOrRef, declaration: MethodDefOrRef }
    ModuleRef { name: StringRef }
    TypeSpec { signature: BlobRef }
    ImplMap { flags: u16, member: MemberForwarded, import_name: StringRef, import_scope: Id<ModuleRef> }
    FieldRva { rva: u32, field: Id<Field> }
    EncLog { token: u32, func_code: u32 }
    EncMap { token: u32 }
    Assembly {
        hash_algorithm: u32, major: u16, minor: u16, build: u16, revision: u16, flags: u32,
        public_key: BlobRef, name: StringRef, culture: StringRef
    }
    AssemblyProcessor { processor: u32 }
    AssemblyOs { platform: u32, major: u32, minor: u32 }
    AssemblyRef {
        major: u16, minor: u16, build: u16, revision: u16, flags: u32,
        public_key: BlobRef, name: StringRef, culture: StringRef, hash: BlobRef
    }
    AssemblyRefProcessor { processor: u32, assembly_ref: Id<AssemblyRef> }
    AssemblyRefOs { platform: u32, major: u32, minor: u32, assembly_ref: Id<AssemblyRef> }
    File { flags: u32, name: StringRef, hash: BlobRef }
    ExportedType {
        flags: u32, type_def_id: u32, name: StringRef, namespace: StringRef, implementation: Implementation
    }
    ManifestResource { offset: u32, flags: u32, name: StringRef, implementation: Implementation }
    NestedClass { nested: Id<TypeDef>, enclosing: Id<TypeDef> }
    GenericParam { number: u16, flags: u16, owner: TypeOrMethodDef, name: StringRef }
    MethodSpec { method: MethodDefOrRef, instantiation: BlobRef }
    GenericParamConstraint { owner: Id<GenericParam>, constraint: TypeDefOrRef }

    Document { name: BlobRef, hash_algorithm: GuidRef, hash: BlobRef, language: GuidRef }
    MethodDebugInformation { document: Id<Document>, sequence_points: BlobRef }
    LocalScope {
        method: Id<MethodDef>, import_scope: Id<ImportScope>, variable_list: Id<LocalVariable>,
        constant_list: Id<LocalConstant>, start_offset: u32, length: u32
    }
    LocalVariable { attributes: u16, index: u16, name: StringRef }
    LocalConstant { name: StringRef, signature: BlobRef }
    ImportScope { parent: Id<ImportScope>, imports: BlobRef }
    StateMachineMethod { move_next: Id<MethodDef>, kickoff: Id<MethodDef> }
    CustomDebugInformation { parent: HasCustomDebugInformation, kind: GuidRef, value: BlobRef }
}

impl Field {
    pub fn is_static(&self) -> bool {
        self.flags & flags::field::STATIC != 0
    }

    pub fn is_public(&self) -> bool {
        self.flags & flags::access::MASK == flags::access::PUBLIC
    }
}

impl MethodDef {
    pub fn is_static(&self) -> bool {
        self.flags & flags::method::STATIC != 0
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

/// Declares which column of a table names each row's owner, and which column starts a run of another table's rows.
macro_rules! relations {
    ($($table:ident by $key:literal;)* -- $($owner:ident lists $item:ident from $start:literal;)*) => {
        $(impl Keyed for $table { const KEY: usize = $key; })*
        $(impl Lists<$item> for $owner { const START: usize = $start; })*
    };
}

relations! {
    ClassLayout by 2;
    Constant by 1;
    CustomAttribute by 0;
    CustomDebugInformation by 0;
    FieldRva by 1;
    GenericParam by 2;
    GenericParamConstraint by 0;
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
    LocalScope lists LocalConstant from 3;
}
