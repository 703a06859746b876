//! Words the faults of the types in arguments and results.

use super::checker::{CheckedItem, Checker, Violation};
use crate::discovery::model::{Loss, TypeFault};

/// Reports one type. The finding's place is the path of its value, and for a whole result the type.
pub fn report_type<'a, Cause>(
    checker: &mut Checker<'a>,
    item: CheckedItem<'a>,
    fault: &'a TypeFault<Cause>,
    predicate: &str,
    fix: String,
) {
    let place = match fault.path.as_str() {
        "" => &fault.type_name,
        path => path,
    };
    let reported = checker.report(Violation {
        item: Some(item.key()),
        places: vec![place.to_owned()],
        message: format!("{} {predicate}", item.title()),
        origin: item.origin,
        ..Violation::default()
    });
    reported
        .at_code(&fault.location, fault.part.clone())
        .with_fix(fix);
}

/// Why the serializer passes over a type's data, as a clause.
pub fn reason_of_loss(fault: &TypeFault<Loss>) -> String {
    let name = &fault.type_name;
    match fault.cause {
        Loss::Tuple => "a tuple's items are fields".into(),
        Loss::Fields | Loss::ForeignFields => format!("`{name}` has its data in fields"),
        Loss::NotPublic => format!("`{name}` has no public property"),
        Loss::NoSetters => format!("no property of `{name}` has a public setter"),
        Loss::GetOnlyCollection => "that property has no setter".into(),
        Loss::BareBase => format!("only the members of `{name}` are written, and it has none"),
    }
}

pub fn fix_of_loss(fault: &TypeFault<Loss>) -> String {
    let name = &fault.type_name;
    match fault.cause {
        Loss::Tuple => "Declare a record in place of the tuple.".into(),
        Loss::ForeignFields => format!("Declare a record in place of `{name}`."),
        Loss::Fields => format!(
            "Make the fields of `{name}` properties, with `{{ get; set; }}`, or mark them with \
            `[JsonInclude]`."
        ),
        Loss::NotPublic => {
            format!("Give `{name}` public properties, or mark its members with `[JsonInclude]`.")
        }
        Loss::NoSetters => format!(
            "Give the properties of `{name}` a public `init`, or mark a constructor that sets \
            them with `[JsonConstructor]`."
        ),
        Loss::GetOnlyCollection => {
            "Give the property an `init`, or mark it with `[JsonIgnore]` if no caller is to set it."
                .into()
        }
        Loss::BareBase => format!(
            "Put `[JsonDerivedType(typeof(Derived), \"derived\")]` on `{name}` for each derived \
            type."
        ),
    }
}
