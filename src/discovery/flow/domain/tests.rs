//! Joins and widens values, collections and abstract states.

use std::rc::Rc;

use super::{AbstractState, Entry, JoinKind, Object, ObjectId, Presence, Role, Value};
use crate::discovery::flow::tests::show;

const OBJECT: ObjectId = ObjectId(1);

fn int(number: i32) -> Value {
    Value::Int(number)
}

fn object(id: u32) -> Value {
    Value::Object(ObjectId(id))
}

fn state_with(object: Object) -> AbstractState {
    let mut state = AbstractState {
        is_reachable: true,
        ..AbstractState::default()
    };
    state.heap.set(OBJECT, Some(Rc::new(object)));
    state
}

fn state_with_field(value: Value) -> AbstractState {
    let mut object = Object::new(Role::Instance, None);
    object.fields.set("x", value);
    state_with(object)
}

fn state_with_items(role: Role, items: &[i32]) -> AbstractState {
    let mut collection = Object::new(role, None);
    collection.entries = items.iter().map(|item| Entry::once(int(*item))).collect();
    state_with(collection)
}

fn field(state: &AbstractState) -> String {
    show(&state.heap.get(OBJECT).unwrap().read("x"))
}

/// The entries of the state's collection. An entry in brackets is there perhaps, and one with `*` any number of times.
fn entries(state: &AbstractState) -> String {
    let show_entry = |entry: &Entry| match entry.presence {
        Presence::Once => show(&entry.value),
        Presence::IfServed | Presence::Perhaps => format!("[{}]", show(&entry.value)),
        Presence::Many => format!("{}*", show(&entry.value)),
    };
    let entries = &state.heap.get(OBJECT).unwrap().entries;
    entries.iter().map(show_entry).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_join_keeps_each_alternative_once() {
    assert_eq!(show(&int(1).join(&int(1))), "1");
    let both = int(1).join(&int(2));
    assert_eq!(show(&both), "1|2");
    assert_eq!(show(&both.join(&int(2).join(&Value::Null))), "1|2|null");
}

#[test]
fn unknown_absorbs_scalars_but_not_objects() {
    assert_eq!(show(&int(1).join(&Value::Unknown)), "?");
    assert_eq!(
        show(&object(1).join(&Value::Null).join(&Value::Unknown)),
        "#1|?"
    );
}

#[test]
fn too_many_scalars_become_unknown() {
    assert_eq!(Value::join_all((0..16).map(int)).alternatives().len(), 16);
    assert_eq!(show(&Value::join_all((0..17).map(int))), "?");
}

#[test]
fn structs_are_joined_field_by_field() {
    let ours = Value::structure([("a", int(1)), ("b", int(2))]);
    let theirs = Value::structure([("a", int(1)), ("c", int(3))]);
    assert_eq!(show(&ours.join(&theirs)), "{a: 1, b: 2|null, c: null|3}");
}

#[test]
fn a_value_is_decided_only_if_its_alternatives_agree() {
    assert_eq!(int(1).join(&object(1)).truth(), Some(true));
    assert_eq!(int(0).join(&Value::Null).truth(), Some(false));
    assert_eq!(int(0).join(&int(1)).truth(), None);
    assert_eq!(int(0).join(&Value::Null).integer(), Some(0));
}

#[test]
fn widening_makes_a_changing_scalar_unknown() {
    assert_eq!(show(&int(1).widen(&int(1), &|_| true)), "1");
    assert_eq!(show(&int(1).widen(&int(2), &|_| true)), "?");
}

#[test]
fn widening_keeps_old_objects_and_stops_at_new_ones() {
    let is_old = |id: ObjectId| id.0 <= 2;
    assert_eq!(show(&object(1).widen(&object(2), &is_old)), "#1|#2");
    let widened = object(1).widen(&object(3), &is_old);
    assert_eq!(show(&widened), "#1|#3|?");
    assert_eq!(show(&widened.widen(&object(4), &is_old)), "#1|#3|?");
}

#[test]
fn an_unreachable_state_adds_nothing_to_a_join() {
    let mut state = state_with_field(int(1));
    let outcome = state.join(&AbstractState::default(), JoinKind::Paths);
    assert!(!outcome.has_grown);
    assert_eq!(field(&state), "1");

    let mut unreachable = AbstractState::default();
    let outcome = unreachable.join(&state, JoinKind::Paths);
    assert!(outcome.has_grown);
    assert_eq!(field(&unreachable), "1");
}

#[test]
fn a_join_of_paths_joins_fields_and_variables() {
    let mut ours = state_with_field(int(1));
    ours.frames.push(Rc::new(vec![int(5), int(6)]));
    let mut theirs = state_with_field(int(2));
    theirs.frames.push(Rc::new(vec![int(5), int(7)]));
    ours.join(&theirs, JoinKind::Paths);
    assert_eq!(field(&ours), "1|2");
    assert_eq!(show(&ours.variable(0, 0)), "5");
    assert_eq!(show(&ours.variable(0, 1)), "6|7");
}

#[test]
fn an_object_that_has_escaped_on_one_path_has_escaped() {
    let mut ours = state_with_field(int(1));
    let mut theirs = ours.clone();
    theirs.heap.get_mut(OBJECT).unwrap().has_escaped = true;
    ours.join(&theirs, JoinKind::Paths);
    assert_eq!(field(&ours), "?");
}

#[test]
fn a_copy_of_a_heap_shares_what_is_not_written() {
    let mut original = state_with_field(int(1));
    original
        .heap
        .set(ObjectId(40), Some(Rc::new(Object::new(Role::List, None))));
    let mut copy = original.clone();
    assert!(original.heap.differences(&copy.heap).is_empty());
    copy.heap.get_mut(OBJECT).unwrap().fields.set("x", int(2));
    assert!(original.heap.differences(&copy.heap) == [OBJECT]);
    assert_eq!(field(&original), "1");
}

#[test]
fn lists_are_aligned_and_arrays_are_joined_by_position() {
    let joined = |role: Role| {
        let mut ours = state_with_items(role.clone(), &[1, 2, 4]);
        ours.join(&state_with_items(role, &[1, 3, 4]), JoinKind::Paths);
        entries(&ours)
    };
    assert_eq!(joined(Role::List), "1 [2] [3] 4");
    assert_eq!(joined(Role::Array), "1 2|3 4");
}

#[test]
fn what_a_round_adds_to_a_list_is_there_any_number_of_times() {
    let mut state = state_with_items(Role::List, &[1]);
    let outcome = state.join(&state_with_items(Role::List, &[1, 2]), JoinKind::Round);
    assert!(outcome.has_grown);
    assert_eq!(entries(&state), "1 2*");

    let mut next = state.clone();
    next.heap
        .get_mut(OBJECT)
        .unwrap()
        .entries
        .push(Entry::once(int(2)));
    let outcome = state.join(&next, JoinKind::Round);
    assert!(!outcome.has_grown);
    assert_eq!(entries(&state), "1 2*");
}

#[test]
fn what_a_round_removes_from_a_list_is_there_perhaps() {
    let mut state = state_with_items(Role::List, &[1, 2, 3]);
    state.join(&state_with_items(Role::List, &[1, 3]), JoinKind::Round);
    assert_eq!(entries(&state), "1 [2] 3");
}

#[test]
fn only_a_callback_makes_the_fields_that_it_writes_racy() {
    let racy_fields = |kind: JoinKind| {
        let mut state = state_with_field(int(1));
        state.join(&state_with_field(int(2)), kind);
        state.heap.get(OBJECT).unwrap().racy_fields.join(" ")
    };
    assert_eq!(racy_fields(JoinKind::Round), "");
    assert_eq!(racy_fields(JoinKind::Callback), "x");
}
