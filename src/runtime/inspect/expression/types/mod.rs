//! The types that the compiler gives to expressions, and how they relate to each other.

mod hierarchy;
mod instantiation;
mod static_type;

pub use instantiation::{
    Instantiation, TUPLE_ELEMENTS, frame_type_arguments, type_of_variable, with_frame_parameters,
};
pub use static_type::StaticType;
